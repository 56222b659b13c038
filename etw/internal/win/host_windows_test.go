package win

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/etw/etwtest"
	"github.com/kinspan/kinspan/etw/internal/nt"
	"github.com/kinspan/kinspan/etw/internal/pipes"
	"github.com/kinspan/kinspan/etw/internal/record"
)

const childWord = "wait for the end of input"

var underWine = windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == childWord {
		fmt.Print("!")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listed(t *testing.T, pid int) (*record.Process, event.ID) {
	t.Helper()
	running := must(ThisHost().Processes())
	i := slices.IndexFunc(running, func(p *record.Process) bool { return int(p.ID) == pid })
	if i < 0 {
		t.Fatalf("process %d is not listed", pid)
	}
	return running[i], event.ID{PID: pid, Start: uint64(running[i].Created)}
}

func startChild(t *testing.T, variables ...string) (cmd *exec.Cmd, input io.Closer, output io.Reader) {
	cmd = exec.Command(must(os.Executable()), childWord)
	cmd.Env = append(os.Environ(), variables...)
	input, output = must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = input.Close()
		_ = cmd.Wait()
	})
	must(output.Read(make([]byte, 1)))
	return cmd, input, output
}

func TestAChildIsDescribed(t *testing.T) {
	host := ThisHost()
	cmd, _, _ := startChild(t, "A="+strings.Repeat("long", 3000), "PLUGIN_MIN_PORT=10000")
	p, id := listed(t, cmd.Process.Pid)
	if int(p.Parent) != os.Getpid() || p.Suspended || p.Name != filepath.Base(cmd.Path) || time.Since(p.Created.Go()).Abs() > time.Minute {
		t.Errorf("it is listed as %+v", p)
	}
	if got := host.Program(id); !strings.EqualFold(filepath.Base(got.Path), p.Name) || !strings.HasSuffix(got.CommandLine, ` "`+childWord+`"`) {
		t.Errorf("its program is %+v", got)
	}
	sid := must(windows.GetCurrentProcessToken().GetTokenUser()).User.Sid.String()
	if got := host.User(id); got.ID != sid || got.Token.Integrity == "" || got.Token.AppContainer != "" || lookUp(sid) == "" {
		t.Errorf("its user is %+v, with %+v", got, got.Token)
	}
	if is, known := host.IsPlugin(id); !is || !known {
		t.Errorf("plugin is %v, known is %v", is, known)
	}
	_, self := listed(t, os.Getpid())
	if is, known := host.IsPlugin(self); is || !known {
		t.Errorf("for the test itself, plugin is %v and known is %v", is, known)
	}
	if id.Start++; host.Program(id).Path != "" {
		t.Error("another holder of the pid was described")
	}
}

func TestPipesArePairedAndLetGo(t *testing.T) {
	cmd, input, output := startChild(t)
	_, self := listed(t, os.Getpid())
	_, child := listed(t, cmd.Process.Pid)
	// The child is blocked reading its input, and now this is blocked reading its output.
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(io.Discard, output)
	}()
	time.Sleep(100 * time.Millisecond)

	found := must(ThisHost().Pipes([]event.ID{self, child}, true))
	paired := slices.ContainsFunc(found, func(w pipes.Holder) bool {
		return w.PID == child.PID && w.End == event.Write && slices.ContainsFunc(found, func(r pipes.Holder) bool {
			return r.PID == self.PID && r.End == event.Read && r.Object == w.Object && r.Created
		})
	})
	if !paired {
		t.Errorf("the child's output is not paired with its reader: %+v", found)
	}
	_ = input.Close()
	select {
	case <-ended:
	case <-time.After(time.Minute):
		t.Error("the scan has kept an end open")
	}
}

func TestSocketsAreListed(t *testing.T) {
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer listener.Close()
	defer must(net.Dial("tcp4", listener.Addr().String())).Close()
	defer must(listener.Accept()).Close()
	var listening, connected int
	err := ThisHost().Sockets(func(pid int, address netip.AddrPort, listens bool) {
		if address.String() == listener.Addr().String() && listens && (pid == os.Getpid() || underWine) { // which names no listener's owner
			listening++
		} else if address.String() == listener.Addr().String() && !listens {
			connected++
		}
	})
	if err != nil || listening != 1 || connected != 1 {
		t.Errorf("%d listening, %d connected, %v", listening, connected, err)
	}
}

func TestACLIsReadBack(t *testing.T) {
	container, path := etwtest.AppContainer(7), filepath.Join(t.TempDir(), "file")
	file := must(windows.CreateFile(wide(path), windows.GENERIC_WRITE|windows.READ_CONTROL|windows.WRITE_DAC, 0, nil, windows.CREATE_NEW, 0, 0))
	defer windows.Close(file)
	kind := windows.SE_OBJECT_TYPE(windows.SE_FILE_OBJECT)
	if underWine { // which keeps the list of any object but a file
		file, kind = must(windows.CreateEvent(nil, 0, 0, nil)), windows.SE_KERNEL_OBJECT
		defer windows.Close(file)
	}
	dacl, _, _ := must(windows.SecurityDescriptorFromString("D:(A;;FA;;;WD)(A;;0x1200a9;;;" + container + ")")).DACL()
	const what = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	if err := windows.SetSecurityInfo(file, kind, what, nil, nil, dacl, nil); err != nil {
		t.Fatal(err)
	}
	acl := aclOf(file)
	if acl == nil || fmt.Sprint(acl.Entries) != "[Everyone:F AppContainer "+container+":RX]" || acl.Bytes != 8+20+48 {
		t.Errorf("got %+v", acl)
	}
	if acl := readACL(path); acl == nil || acl.Count == 0 {
		t.Errorf("by its path, while it is open and not shared: got %+v", acl)
	}
	if ThisHost().ACL(`\\?\`+path) != nil || readACL(path+"-absent") != nil {
		t.Error("got a list for a path that is not a local file's")
	}
}

func TestDrivesAreKnown(t *testing.T) {
	paths := ThisHost().Paths()
	var device [windows.MAX_PATH]uint16
	must(windows.QueryDosDevice(wide(paths.Windows[:2]), &device[0], windows.MAX_PATH))
	if got := paths.Familiar(windows.UTF16ToString(device[:]) + `\a`); !nt.OnDrive(got) {
		t.Errorf("got %s", got)
	}
}
