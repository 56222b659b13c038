package e2e

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

const accessACL, defaultACL = "system.posix_acl_access", "system.posix_acl_default"

// encodeACL makes the attribute for an ACL that lets the given users read.
func encodeACL(users ...uint32) []byte {
	value := binary.LittleEndian.AppendUint32(nil, 2)
	add := func(tag, rights, id uint32) {
		value = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(value, rights<<16|tag), id)
	}
	const nobody = ^uint32(0)
	add(0x01, 6, nobody)
	for _, user := range users {
		add(0x02, 4, user)
	}
	add(0x04, 4, nobody)
	add(0x10, 4, nobody)
	add(0x20, 0, nobody)
	return value
}

// xattrAt calls setxattrat or removexattrat, which need Linux 6.13.
func xattrAt(call uintptr, dir int, path string, flags int, value []byte) error {
	args := struct {
		value       unsafe.Pointer
		size, flags uint32
	}{value: unsafe.Pointer(unsafe.SliceData(value)), size: uint32(len(value))}
	_, _, errno := unix.Syscall6(call, uintptr(dir), uintptr(unsafe.Pointer(must(unix.BytePtrFromString(path)))), uintptr(flags),
		uintptr(unsafe.Pointer(must(unix.BytePtrFromString(accessACL)))), uintptr(unsafe.Pointer(&args)), unsafe.Sizeof(args))
	if errno != 0 {
		return errno
	}
	return nil
}

// aclLines describes acl spans, each like "set /a/b 5 +[user:1:r--]".
func aclLines(all spans) (lines []string) {
	for _, s := range all.kind(span.KindACL) {
		a := s.Attributes
		line := fmt.Sprintln(a.Text(span.ACLOperation), a.Text("file.path"), attr(a, span.ACLEntries), a.Text("file.mode"), a.Text("error.type"))
		if a.Text(span.ACLOperation) == "chown" {
			line += a.Text("file.owner.id") + ":" + a.Text("file.group.id")
		}
		for _, entry := range listAttr(s, span.ACLAdded) {
			line += " +" + entry
		}
		for _, entry := range listAttr(s, span.ACLRemoved) {
			line += " -" + entry
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

// aclStory is the lines that an actor's writes must make.
type aclStory []string

func (s *aclStory) did(err error, line string) {
	check(err)
	*s = append(*s, line)
}

// enterTmpfs moves to a file system that has ACLs whatever the host's has, and returns its path.
func enterTmpfs() string {
	makeMountsPrivate()
	check(os.Mkdir("mnt", 0o755))
	check(unix.Mount("tmpfs", "mnt", "tmpfs", 0, ""))
	check(unix.Chdir("mnt"))
	return must(unix.Getwd())
}

func createFile(name string) int { return must(unix.Open(name, unix.O_CREAT|unix.O_RDONLY, 0o600)) }

var aclWriter = newActor("acl-writer", func([]string) (s aclStory) {
	dir := enterTmpfs()
	fd, f := createFile("f"), dir+"/f"

	s.did(unix.Setxattr(f, accessACL, encodeACL(1), 0), "set "+f+" 5 +user:1:r--")
	s.did(unix.Lsetxattr("f", accessACL, encodeACL(1, 2), 0), "set "+f+" 6 +user:2:r--")
	s.did(unix.Fsetxattr(fd, accessACL, encodeACL(2, 70000), 0), "set "+f+" 6 +user:70000:r-- -user:1:r--")
	s.did(unix.Removexattr("f", accessACL), "remove "+f+" 0 -user:2:r-- -user:70000:r--")
	for i, remove := range []func() error{
		func() error { return unix.Lremovexattr("f", accessACL) },
		func() error { return unix.Fremovexattr(fd, accessACL) },
		func() error { return unix.Setxattr("f", accessACL, nil, 0) },
		func() error { return unix.Setxattr("f", accessACL, encodeACL()[:4], 0) },
	} {
		s.did(unix.Setxattr("f", accessACL, encodeACL(3), 0), "set "+f+" 5 +user:3:r--")
		if err := remove(); i >= 2 && errors.Is(err, unix.EINVAL) { // as Linux 6.1 says of an empty list
			s = append(s, "remove "+f+" EINVAL")
			s.did(unix.Removexattr("f", accessACL), "remove "+f+" 0 -user:3:r--")
		} else {
			s.did(err, "remove "+f+" 0 -user:3:r--")
		}
	}

	s.did(unix.Setxattr(".", accessACL, encodeACL(4), 0), "set "+dir+" 5 +user:4:r--")
	s.did(unix.Setxattr(".", defaultACL, encodeACL(4), 0), "set_default "+dir+" 5 +user:4:r--")
	s.did(unix.Removexattr(".", defaultACL), "remove_default "+dir+" 0 -user:4:r--")

	mustFail(unix.Setxattr("missing", accessACL, encodeACL(1), 0), unix.ENOENT)
	mustFail(unix.Setxattr("f", accessACL, encodeACL(1)[:9], 0), unix.EINVAL)
	s = append(s, "set "+dir+"/missing ENOENT", "set "+f+" EINVAL")

	check(unix.Setxattr("f", "trusted.other", encodeACL(1), 0))
	_ = unix.Setxattr("f", accessACL+"ory", encodeACL(1), 0)
	return s
})

var xattrAtWriter = newActor("xattrat-writer", func([]string) (s aclStory) {
	dir := enterTmpfs()
	check(os.Mkdir("d", 0o755))
	fd, parent, f := createFile("d/f"), must(unix.Open("d", unix.O_PATH, 0)), dir+"/d/f"

	err := xattrAt(unix.SYS_SETXATTRAT, parent, "f", 0, encodeACL(1))
	if errors.Is(err, unix.ENOSYS) {
		return nil
	}
	s.did(err, "set "+f+" 5 +user:1:r--")
	s.did(xattrAt(unix.SYS_SETXATTRAT, fd, "", unix.AT_EMPTY_PATH, encodeACL(1, 2)), "set "+f+" 6 +user:2:r--")
	s.did(xattrAt(unix.SYS_REMOVEXATTRAT, unix.AT_FDCWD, "d/f", 0, nil), "remove "+f+" 0 -user:1:r-- -user:2:r--")
	return s
})

var modeWriter = newActor("mode-writer", func([]string) (s aclStory) {
	dir := enterTmpfs()
	check(os.Mkdir("d", 0o755))
	fd, parent, f := createFile("d/f"), must(unix.Open("d", unix.O_PATH, 0)), dir+"/d/f"

	s.did(unix.Chmod(f, 0o4751), "chmod "+f+" 4751")
	s.did(unix.Fchmod(fd, 0), "chmod "+f+" 0000")
	s.did(unix.Fchmodat(parent, "f", 0o640, 0), "chmod "+f+" 0640")
	s.did(unix.Chown("d/f", 1, 2), "chown "+f+" 1:2")
	s.did(unix.Lchown("d/f", 0, -1), "chown "+f+" 0:")
	s.did(unix.Fchown(fd, -1, 4_000_000_000), "chown "+f+" :4000000000")
	s.did(unix.Fchownat(parent, "f", 3, 4, unix.AT_SYMLINK_NOFOLLOW), "chown "+f+" 3:4")
	s.did(unix.Fchownat(fd, "", 5, 6, unix.AT_EMPTY_PATH), "chown "+f+" 5:6")
	if err := unix.Fchmodat(parent, "f", 0o600, unix.AT_SYMLINK_NOFOLLOW); err == nil { // by fchmodat2, from Linux 6.6
		s.did(err, "chmod "+f+" 0600")
	}
	mustFail(unix.Chmod("missing", 0o600), unix.ENOENT)
	s.did(nil, "chmod "+dir+"/missing 0600 ENOENT")
	return s
})

var pathWriter = newActor("path-writer", func([]string) (s aclStory) {
	dir := enterTmpfs()
	check(os.MkdirAll("a/b/c", 0o755))
	fd, f := createFile("a/f"), dir+"/a/f"
	chmod := func(name, absolute string) { s.did(unix.Chmod(name, 0o700), "chmod "+absolute+" 0700") }

	chmod("./a//f", f)
	chmod("a/b/", dir+"/a/b")
	chmod(fmt.Sprint("/proc/self/fd/", fd), f)
	chmod(fmt.Sprintf("/proc/self/fd/%d/f", must(unix.Open("a", unix.O_PATH, 0))), f)
	chmod(fmt.Sprint("/proc/thread-self/fd/", fd), f)
	s.did(unix.Fchmodat(must(unix.Open("a/b", unix.O_PATH, 0)), f, 0o700, 0), "chmod "+f+" 0700")
	check(unix.Chdir("a/b/c"))
	chmod("../../f", f)

	check(unix.Chdir(dir))
	check(os.Mkdir("bound", 0o755))
	check(unix.Mount("a", "bound", "", unix.MS_BIND, ""))
	s.did(unix.Fchmod(createFile("bound/f"), 0o700), "chmod "+dir+"/bound/f 0700")

	check(unix.Rename("a/f", "a/renamed"))
	s.did(unix.Fchmod(fd, 0o700), "chmod "+dir+"/a/renamed 0700")

	check(unix.Chroot("a"))
	check(unix.Chdir("/b"))
	chmod("c", "/b/c")
	chmod("../../../renamed", "/renamed")
	s.did(unix.Fchmod(fd, 0o700), "chmod /renamed 0700")
	return s
})

func TestACLWrites(t *testing.T) {
	t.Parallel()
	for _, writer := range []actor[aclStory]{aclWriter, xattrAtWriter, modeWriter, pathWriter} {
		t.Run(writer.name, func(t *testing.T) {
			all, want := runActor(newSandbox(t), writer)
			if want == nil {
				t.Skip("this kernel lacks the calls")
			}
			equal(t, "writes", aclLines(all), want)
		})
	}
}

var longACLWriter = newActor("long-acl-writer", func([]string) struct{} {
	enterTmpfs()
	var users []uint32
	for user := range uint32(4000) {
		users = append(users, user)
	}
	check(unix.Fsetxattr(createFile("short"), accessACL, encodeACL(7), 0))
	check(unix.Fsetxattr(createFile("long"), accessACL, encodeACL(users...), 0))
	return struct{}{}
})

func TestACLIsListedAndItsCutFlagged(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	all, _ := runActor(box, longACLWriter)

	short, long := all.with("file.path", box.path("mnt/short")).one(t), all.with("file.path", box.path("mnt/long")).kind(span.KindACL).one(t)
	equal(t, "entries", listAttr(short, span.ACLList), []string{"user::rw-", "user:7:r--", "group::r--", "mask::r--", "other::---"})
	hasAttrs(t, short, attrs{span.Truncated: ""})
	hasAttrs(t, long, attrs{span.ACLEntries: "4004", span.ACLBytes: "32036", span.Truncated: "true"})
}

func TestSetfaclAddsToAnACLFromBeforeTracing(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	setfacl, file := needTool(t, "setfacl"), box.write("file", "")
	if err := unix.Setxattr(file, accessACL, encodeACL(1, 2), 0); err != nil {
		unavailable(t, fmt.Errorf("set an ACL in %s: %w", box.dir, err))
	}
	all := box.run(setfacl, "-m", "g:50:rx", "-x", "u:1", "file").spans

	equal(t, "writes", aclLines(all), []string{"set " + file + " 6 +group:50:r-x -user:1:r--"})
}
