// Command image packs kinspan's Linux binaries into one OCI archive, with no container engine.
// The same binaries always give the same bytes.
//
// Usage: image [-version VERSION] -o ARCHIVE BINARY...
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
)

func main() {
	version := flag.String("version", "dev", "the `VERSION` to label the image with")
	output := flag.String("o", "", "write the archive to `FILE`")
	flag.Parse()
	if err := write(*output, *version, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func write(output, version string, binaries []string) error {
	if output == "" || len(binaries) == 0 {
		return errors.New("give -o ARCHIVE, then a binary for each architecture")
	}
	var programs []program
	for _, path := range binaries {
		p, err := readProgram(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		programs = append(programs, p)
	}
	archive, err := pack(version, programs)
	if err != nil {
		return err
	}
	return os.WriteFile(output, archive, 0o644)
}
