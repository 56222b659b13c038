//go:build !freebsd

package dtrace

import "errors"

func thisHost() (host, error) {
	return host{}, errors.New("DTrace and sysctl are used only on FreeBSD")
}
