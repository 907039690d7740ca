package nodes

import (
	"context"
	"log/slog"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Control calls sync, one object at a time, whenever an object changes, and again after a failure.
func Control[T any](ctx context.Context, informer cache.SharedIndexInformer, sync func(context.Context, *T) error) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	context.AfterFunc(ctx, queue.ShutDown)
	enqueue := func(object any) {
		if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
			queue.Add(key)
		}
	}
	// This fails only on an informer that has been stopped.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }})
	go func() {
		cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
		for key, shutDown := queue.Get(); !shutDown; key, shutDown = queue.Get() {
			object, exists, err := informer.GetStore().GetByKey(key)
			if exists {
				err = IgnoreNotFound(sync(ctx, object.(*T)))
			}
			if err != nil {
				slog.Warn("will retry", "object", key, "cause", err)
				queue.AddRateLimited(key)
			} else {
				queue.Forget(key)
			}
			queue.Done(key)
		}
	}()
}

// Each runs do for all items, several at a time.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
