package history

import (
	"strconv"
	"strings"

	"github.com/kinspan/kinspan/internal/private"
)

// While the database can't be written, an empty file's name counts the unwritten spans. An empty file fits on a full disk.
const unwrittenPrefix = fileName + ".unwritten-"

// recordUnwritten ignores errors, since the log and the metrics also report the failure.
func (w *Writer) recordUnwritten(isFailing bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var name string
	if h := w.health.Load(); isFailing && h != nil {
		name = unwrittenPrefix + strconv.FormatUint(h.unwritten(), 10)
	}
	if w.folder == nil || name == w.unwrittenFile {
		return
	}
	if name != "" {
		_ = w.folder.WriteFile(name, nil, private.Mode)
	}
	if w.unwrittenFile != "" {
		_ = w.folder.Remove(w.unwrittenFile)
	}
	w.unwrittenFile = name
}

// reportOldUnwritten logs and removes the previous collector's count of unwritten spans.
func (w *Writer) reportOldUnwritten() {
	entries, _ := w.folder.List()
	for _, entry := range entries {
		if count, isCount := strings.CutPrefix(entry.Name(), unwrittenPrefix); isCount && entry.Name() != w.unwrittenFile {
			w.log.Warn().Str("spans", count).Msg("the last collector ended while it could not write the history, which lacks these")
			_ = w.folder.Remove(entry.Name())
		}
	}
}

// RoleHistory is the Role of the history's own Destination.
const RoleHistory = "history"

func (h *Health) unwritten() (spans uint64) {
	for _, d := range h.Destinations {
		if d.Role == RoleHistory {
			spans += d.Lost + uint64(d.Waiting)
		}
	}
	return spans
}
