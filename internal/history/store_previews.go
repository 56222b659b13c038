package history

import (
	"database/sql"
	"maps"
	"slices"

	"github.com/kinspan/kinspan/collector/span"
)

// setRunning brings the previews up to date.
func (s *store) setRunning(jobs [][]*span.Span) error {
	const previewsAtOnce = 32
	gone := maps.Clone(s.previews)
	var changed [][]*span.Span
	for _, spans := range jobs {
		delete(gone, spans[0].Job.Number)
		if s.previews[spans[0].Job.Number] != spans[0] {
			changed = append(changed, spans)
		}
	}
	for some := range slices.Chunk(slices.Sorted(maps.Keys(gone)), previewsAtOnce) {
		if err := s.dropPreviews(some); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(changed, previewsAtOnce) {
		if err := s.putPreviews(some); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) putPreviews(jobs [][]*span.Span) (err error) {
	batches, size := make([]batch, len(jobs)), int64(0)
	for i, spans := range jobs {
		if batches[i], err = s.packer.pack(spans, s.base); err != nil {
			return err
		}
		size += batches[i].size() + rowSize
	}
	if err := s.makeRoom(size); err != nil {
		return err
	}
	err = s.write(func(tx *sql.Tx) error {
		index, err := newIndexer(tx)
		if err != nil {
			return err
		}
		for i, spans := range jobs {
			number := s.base + spans[0].Job.Number
			if err := index.add(number, spans, true); err != nil {
				return err
			}
			if err := putBatch(tx, batches[i], sql.Null[int64]{V: number, Valid: true}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, spans := range jobs {
		s.previews[spans[0].Job.Number] = spans[0]
	}
	return nil
}

// dropPreviews hides a job whose end has not come yet, since it may have turned out to be an agent.
func (s *store) dropPreviews(numbers []int64) error {
	if err := s.makeRoom(0); err != nil {
		return err
	}
	err := s.write(func(tx *sql.Tx) error {
		for _, number := range numbers {
			_, err := tx.Exec(`DELETE FROM job_batches WHERE job = ?1 AND batch = (SELECT number FROM batches WHERE preview_of = ?1);
				DELETE FROM batches WHERE preview_of = ?1;
				UPDATE jobs SET `+statePartial+` WHERE number = ?1 AND `+stateRunning+`;
				DELETE FROM jobs WHERE number = ?1 AND `+hasNoBatch, s.base+number)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, number := range numbers {
		delete(s.previews, number)
	}
	return nil
}
