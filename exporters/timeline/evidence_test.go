package timeline

import (
	"testing"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
)

func TestAnACLFindingsFileNeedNotBeInItsMessage(t *testing.T) {
	spans := faults()
	spans[len(spans)-1] = with(found("acl_masked", "Other words about /srv.", 4300, 40, 23, 23), semconv.FilePath("/srv/log"))
	m := newModel(spans, Options{})
	var got []string
	for _, index := range m.Findings[len(m.Findings)-1].Evidence {
		got = append(got, m.Rows[index].Name)
	}
	expect(t, "rows", got, []string{"setfacl /srv/log", "chmod /srv/log", "tail"})
}
