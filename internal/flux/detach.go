package flux

import (
	"context"
	"fmt"
)

// Detach runs code that may ignore its context, such as a chart's templates,
// and stops waiting for it when the context ends. It holds a slot of busy until
// the code has really ended, so that retries cannot pile up.
func Detach[T any](ctx context.Context, busy chan struct{}, work func() (T, error)) (T, error) {
	var none T
	select {
	case busy <- struct{}{}:
	case <-ctx.Done():
		return none, fmt.Errorf("an earlier attempt is still running: %w", ctx.Err())
	}
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("crashed: %v", cause)
			}
			<-busy
			done <- err
		}()
		result, err = work()
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, fmt.Errorf("gave up waiting: %w", ctx.Err())
	}
}
