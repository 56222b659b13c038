package otlp

import "context"

// Reach sends a request with no spans, which tries the address, TLS, the protocol and the headers.
func (e *Exporter) Reach(ctx context.Context) error {
	if o := e.upload(ctx, nil); o.err != nil && !o.accepted {
		return e.withoutSecrets(o.err)
	}
	return nil
}
