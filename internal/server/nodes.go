package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aksle-dev/aksle/internal/aks"
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/images"
	"github.com/aksle-dev/aksle/internal/resource"
)

const (
	imagesFolder = "images"
	// ImagesPath takes an image archive by POST.
	ImagesPath = "/aksle/images"
)

// NodeConfig says which nodes new clusters get.
type NodeConfig struct {
	Real bool
	// Kubelets are the paths of stock kubelets, each of which adds its version to those of real nodes.
	Kubelets []string
	// TrustClusterUsers allows real nodes on a server that other machines can reach.
	TrustClusterUsers bool
}

// checkExposure refuses real nodes on a server that listens beyond loopback, unless its operator trusts its users.
func (c Config) checkExposure() error {
	for _, flag := range [][2]string{{"--listen", c.Listen}, {"--private-listen", c.PrivateListen}} {
		if host, _, err := parseListen(flag[0], flag[1]); err == nil && !host.IsLoopback() && !c.Nodes.TrustClusterUsers {
			return fmt.Errorf("%s %s is beyond loopback, and whoever may run a privileged pod on a real node is root on this machine: "+
				"listen on loopback, or accept that with --trust-cluster-users", flag[0], flag[1])
		}
	}
	return nil
}

func (s *server) newRealNodes(ctx context.Context, simulated *nodes.Simulated) (*nodes.Real, error) {
	provider, err := nodes.NewReal(ctx, simulated, s.dir.file(imagesFolder), s.config.Nodes.Kubelets)
	if err != nil {
		return nil, err
	}
	for _, version := range provider.Versions() {
		if err := aks.CheckVersion(version); err != nil {
			return nil, fmt.Errorf("--kubelet: %w", err)
		}
	}
	return provider, provider.Sweep(s.dir.file(ClustersFolder))
}

// prepareRealNodes readies the provider if new clusters need it, or clusters that were made with it.
func (s *server) prepareRealNodes(provider *nodes.Real) error {
	needed := s.config.Nodes.Real || s.clusters.HoldsRealNodes()
	s.router.handle("POST "+ImagesPath, func(w http.ResponseWriter, r *http.Request) {
		names, err := []string(nil), s.requireOwner(r)
		if err == nil && !needed {
			err = arm.Errorf(http.StatusConflict, "NodesAreSimulated", "This server's nodes are simulated, and run no images. Start it with --nodes real.")
		}
		if err == nil {
			names, err = provider.LoadImages(r.Context(), r.Body)
		}
		answerImages(w, names, err)
	})
	if !needed {
		return nil
	}
	err := s.config.checkExposure()
	if err == nil {
		err = provider.Prepare()
	}
	if err != nil && !s.config.Nodes.Real {
		return fmt.Errorf("%s holds clusters with real nodes, but %w", s.dir.path, err)
	}
	return err
}

// requireOwner is for what reaches into all clusters at once.
func (s *server) requireOwner(r *http.Request) error {
	view, err := s.repository.Read(r.Context())
	if err != nil {
		return err
	}
	caller, err := s.directory.Caller(view, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if err != nil {
		return arm.Errorf(http.StatusUnauthorized, "InvalidAuthenticationToken", "The request has no valid token: %v", err)
	}
	if !s.directory.Allows(view, caller, resource.OwnerPermission, arm.ID("/subscriptions/"+s.directory.Subscription)) {
		return arm.Errorf(http.StatusForbidden, "AuthorizationFailed", "Only an Owner of the subscription may load images, since they reach every cluster.")
	}
	return nil
}

func answerImages(w http.ResponseWriter, names []string, err error) {
	status, body := http.StatusOK, arm.Doc{"images": names}
	if err != nil {
		failure := arm.AsError(err)
		if errors.Is(err, images.ErrArchive) {
			failure = arm.Errorf(http.StatusBadRequest, "InvalidImageArchive", "%v", err)
		} else if failure == nil {
			failure = arm.Errorf(http.StatusInternalServerError, "ImageLoadFailed", "%v", err)
		}
		status, body = failure.Status, arm.Doc{"error": failure}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}
