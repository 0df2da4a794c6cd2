package writer

import (
	"context"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/store"
)

// ChangeSilences stores what change makes of the silences in force, and logs the text that it returns.
func (w *Writer) ChangeSilences(ctx context.Context, change func(explain.Silences) (explain.Silences, string, error)) (api.Done, error) {
	return w.act(ctx, w.asides, func(context.Context) (string, error) {
		silences, text, err := change(w.env.Records.Notes.Silences.At(time.Now()))
		if err != nil {
			return "", err
		}
		return text, w.env.Records.SaveNotes(func(n *store.Notes) { n.Silences = silences })
	})
}
