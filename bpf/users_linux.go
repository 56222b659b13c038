package bpf

import (
	"os/user"
	"strconv"
	"sync"

	"github.com/kinspan/kinspan/collector/event"
)

const maxUsers = 4096

// users names uids by the collector's own password file.
type users struct {
	mu    sync.Mutex
	known map[uint32]event.User
}

func newUsers() *users { return &users{known: map[uint32]event.User{}} }

func (u *users) lookUp(uid uint32) event.User {
	u.mu.Lock()
	defer u.mu.Unlock()
	found, ok := u.known[uid]
	if ok {
		return found
	}
	found.ID = strconv.FormatUint(uint64(uid), 10)
	if account, err := user.LookupId(found.ID); err == nil {
		found.Name = account.Username
	}
	if len(u.known) == maxUsers {
		clear(u.known)
	}
	u.known[uid] = found
	return found
}
