"""Runs one scene: `stage.py MODULE SCENE`. A scene is a function whose name starts with scene_.

A scene writes what it knows to be true to the file `truth`, as one line of fields with tabs between.
"""
import importlib, os, shutil, signal, subprocess, sys, time

ME = os.getpid()
SLEEP = ["sleep", "1000"]
SHELL_TOOLS = """
expect() { (IFS='\t'; printf '%s\\n' "$*" >"$TRUTH"); }
healthy() { expect healthy 0 0; }
"""


def expect(kind, victim, culprit, *says):
    """The one finding that is due, with 0 for no culprit, and parts of its message."""
    with open(os.environ["TRUTH"], "w") as truth:
        print(kind, victim, culprit, *says, sep="\t", file=truth)


def healthy():
    expect("healthy", 0, 0)


def rest():
    while True:
        signal.pause()


def unavailable(why):
    expect("unavailable", 0, 0, why)
    rest()


def need(tool):
    return shutil.which(tool) or unavailable(tool + " is not installed")


def sh(script, shell="sh"):
    """The arguments that run a script, in which $AGENT is this process."""
    return [need(shell), "-c", SHELL_TOOLS + script]


def become(argv):
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(argv[0], argv)


def fork(work):
    pid = os.fork()
    if pid == 0:
        try:
            work()
        finally:
            os._exit(0)
    return pid


def until(holds):
    while not holds():
        time.sleep(0.02)


def write(path, content, mode=0o755):
    with open(path, "wb") as file:
        file.write(content)
    os.chmod(path, mode)
    return os.path.abspath(path)


def read(path):
    with open(path, "rb") as file:
        return file.read()


def outsider(script):
    """Has the test run a script outside the traced tree, and returns its pid."""
    write("outsider.new", script.encode())
    os.rename("outsider.new", "outsider")
    until(lambda: os.path.exists("outsider.pid") and read("outsider.pid").endswith(b"\n"))
    return int(read("outsider.pid"))


def gcc(source, *flags):
    subprocess.run([need("gcc"), "-xc", "-", "-xnone", *flags], input=source.encode(), check=True)


if __name__ == "__main__":
    os.environ.update(TRUTH=os.path.abspath("truth"), AGENT=str(ME))
    getattr(importlib.import_module(sys.argv[1]), "scene_" + sys.argv[2])()
