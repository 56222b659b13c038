package container

import (
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/kinspan/kinspan/collector/event"
)

const (
	maxContainers = 1024
	// A container that lacks a name is looked up again, at gaps that grow between these.
	firstGap, longestGap = 10 * time.Millisecond, time.Minute
	// patience is how long a stuck disk may hold up the caller, once.
	patience = time.Second
)

// Namer remembers containers' names, which outlast the kubelet's folders. It is for one goroutine.
type Namer struct {
	kubelet Kubelet
	known   *simplelru.LRU[event.Container, *naming]
	// stuck is a look-up that was given up on and has not returned.
	stuck <-chan event.Container
}

type naming struct {
	best  event.Container
	retry time.Time
	gap   time.Duration
}

// NewNamer returns a Namer that reads k's folders.
func NewNamer(k Kubelet) *Namer {
	known, _ := simplelru.NewLRU[event.Container, *naming](maxContainers, nil) // only a size of 0 fails
	return &Namer{kubelet: k, known: known}
}

// Name adds the names that are known by now to a container's ids.
func (n *Namer) Name(ids event.Container) event.Container {
	entry, ok := n.known.Get(ids)
	if !ok {
		entry = &naming{best: ids, gap: firstGap}
		n.known.Add(ids, entry)
	}
	if entry.best.Name == "" && !time.Now().Before(entry.retry) {
		entry.best = n.lookUp(entry.best)
		entry.retry, entry.gap = time.Now().Add(entry.gap), min(2*entry.gap, longestGap)
	}
	return entry.best
}

func (n *Namer) lookUp(c event.Container) event.Container {
	if n.stuck != nil && len(n.stuck) == 0 {
		return c
	}
	n.stuck = nil
	result := make(chan event.Container, 1)
	go func() { result <- n.kubelet.name(c) }()
	select {
	case named := <-result:
		return named
	case <-time.After(patience):
		n.stuck = result
		return c
	}
}
