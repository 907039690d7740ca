package passover

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc/test/bufconn"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/server/egressselector"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/metrics/pkg/apis/metrics"

	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/pki"
)

// emptyAPIAddress is where the aggregator is sent for an API behind simulated pods. It is dialled in memory.
const emptyAPIAddress = "simulated.invalid:443"

// Aggregate makes the aggregator find an API without resources behind simulated pods. Without an answer, no
// namespace could be deleted. TrustEmptyAPIs must follow.
func (b *Backends) Aggregate(config *aggregator.Config) error {
	dialCluster, err := config.GenericConfig.EgressSelector.Lookup(egressselector.Cluster.AsNetworkContext())
	if err != nil {
		return err
	}
	authority, err := pki.NewLoopbackAuthority("simulated-api")
	if err != nil {
		return err
	}
	certificate := &pki.Renewing{Authority: authority, Subject: pki.Subject{Name: "simulated", Hosts: []string{"127.0.0.1"}}}
	listener := bufconn.Listen(16 << 10)
	server := &http.Server{Handler: http.HandlerFunc(b.serveEmptyAPI), ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute}
	go func() { _ = server.Serve(tls.NewListener(listener, certificate.TLSConfig())) }()

	config.GenericConfig.EgressSelector = nil // or it would come before the transport
	config.ExtraConfig.ProxyTransport = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == emptyAPIAddress {
			return listener.DialContext(ctx)
		}
		return dialCluster(ctx, network, address)
	}}
	config.ExtraConfig.ServiceResolver = serviceResolver{config.ExtraConfig.ServiceResolver, b}
	return nil
}

type serviceResolver struct {
	stock    aggregator.ServiceResolver
	backends *Backends
}

func (r serviceResolver) ResolveEndpoint(namespace, name string, port int32) (*url.URL, error) {
	if r.backends.behind(namespace, name) == simulated {
		return &url.URL{Scheme: "https", Host: emptyAPIAddress}, nil
	}
	return r.stock.ResolveEndpoint(namespace, name, port)
}

// TrustEmptyAPIs has the aggregator's cache say that an API behind simulated pods needs no certificate. The cache sees
// an APIService again when its pods come or go, because its status changes then.
func (b *Backends) TrustEmptyAPIs(ctx context.Context, server *aggregator.APIAggregator) error {
	return server.APIRegistrationInformers.Apiregistration().V1().APIServices().Informer().SetTransform(func(object any) (any, error) {
		api, ok := object.(*apiregistrationv1.APIService)
		if !ok || api.Spec.Service == nil {
			return object, nil
		}
		b.awaitCaches(ctx)
		if b.behind(api.Spec.Service.Namespace, api.Spec.Service.Name) == simulated {
			api.Spec.InsecureSkipTLSVerify, api.Spec.CABundle = true, nil
			if api.Spec.Group == metrics.GroupName && api.Spec.Version == "v1beta1" {
				api.Spec.Service = nil // the API server's own does what the user's metrics server would
			}
		}
		return api, nil
	})
}

func (b *Backends) serveEmptyAPI(w http.ResponseWriter, r *http.Request) {
	switch segments := strings.Split(strings.Trim(r.URL.Path, "/"), "/"); {
	case segments[0] != "apis" || len(segments) < 3:
		http.NotFound(w, r)
	case len(segments) == 3:
		b.notify(notice.Notice{
			Kind: notice.Skipped, Subject: "APIService/" + segments[2] + "." + segments[1],
			Message: "This API has no resources here, because its pods are simulated. " + remedy,
		})
		responsewriters.WriteRawJSON(http.StatusOK, metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: segments[1] + "/" + segments[2], APIResources: []metav1.APIResource{},
		}, w)
	default:
		status := responsewriters.ErrorToAPIStatus(apierrors.NewServiceUnavailable("The pods of this API are simulated by Aksle. " + remedy))
		responsewriters.WriteRawJSON(http.StatusServiceUnavailable, status, w)
	}
}
