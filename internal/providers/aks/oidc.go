package aks

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"k8s.io/client-go/util/keyutil"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/api"
	"github.com/aksle-dev/aksle/internal/arm/manager"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/entra"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// Every control plane starts with its issuer. Switching the feature on only publishes it.
func (s *Service) issuerURL(plane string) string {
	return s.Endpoint + "/oidc/" + s.Tenant + "/" + plane + "/"
}

var issuerUnknown = arm.NewRule("issuer-unknown", 404, "NotFound", arm.Inferred, "No cluster has published that OIDC issuer.")

// moveIssuers puts the clusters' issuers at the server's address, if that has changed. Nothing serves the old one.
func (s *Service) moveIssuers(ctx context.Context) {
	for _, seen := range model.Clusters(s.Repository.Current(), model.ClusterType) {
		if issuer := s.issuerURL(seen.Plane); s.OwnsIssuers && seen.Boot.Issuer != issuer {
			if err := s.Repository.Update(ctx, func(tx *resource.Tx) error { moveIssuer(tx, seen, issuer); return nil }); err != nil {
				slog.Warn("a cluster's OIDC issuer keeps the server's earlier address", "id", seen.ID, "cause", err)
			}
		}
	}
}

func moveIssuer(tx *resource.Tx, seen *model.Cluster, issuer string) {
	const remembered = 16
	record := tx.Edit(seen.ID)
	if record == nil || record.UID != seen.UID {
		return
	}
	model.EditCluster(record, func(state *model.ClusterState) {
		// The first is kept for good: it is the one that federated credentials most likely name.
		if state.FormerIssuers = append(state.FormerIssuers, state.Boot.Issuer); len(state.FormerIssuers) > remembered {
			state.FormerIssuers = slices.Delete(state.FormerIssuers, 1, 2)
		}
		state.Boot.Issuer, state.Target().Boot.Issuer = issuer, issuer
	})
	record.Generation++
	if seen.IssuerPublished {
		tx.Notify(seen.ID, notice.Notice{Kind: notice.Moved, Subject: "OIDC issuer",
			Message: "The issuer moved with the server, to " + issuer +
				". Federated credentials that name the earlier one still work. Ask anew for service-account tokens that you have kept."})
	}
}

// IssuerRoutes adds the paths of the clusters' OIDC issuers, which need no token.
func (s *Service) IssuerRoutes(handle func(pattern string, handler http.HandlerFunc)) {
	serve := func(path string, document func(*model.Cluster) any) {
		handle("GET /oidc/{tenant}/{plane}/"+path, func(w http.ResponseWriter, r *http.Request) {
			view, err := s.Repository.Read(r.Context())
			if err != nil {
				api.WriteError(w, manager.Failure(err))
			} else if cluster := publishedIssuer(view, "/"+r.PathValue("tenant")+"/"+r.PathValue("plane")+"/"); cluster != nil {
				api.WriteJSON(w, http.StatusOK, document(cluster))
			} else {
				api.WriteError(w, issuerUnknown.Refuse("", "No cluster has this OIDC issuer."))
			}
		})
	}
	serve(".well-known/openid-configuration", func(cluster *model.Cluster) any {
		return arm.Doc{
			"issuer": cluster.Boot.Issuer, "jwks_uri": cluster.Boot.Issuer + controlplane.JWKSPath,
			"response_types_supported": []string{"id_token"}, "subject_types_supported": []string{"public"},
			"id_token_signing_alg_values_supported": []jose.SignatureAlgorithm{jose.ES256},
		}
	})
	serve(controlplane.JWKSPath, func(cluster *model.Cluster) any { return publicKeys(cluster) })
}

func publishedIssuer(view *resource.View, suffix string) *model.Cluster {
	for _, cluster := range model.Clusters(view, model.ClusterType) {
		if cluster.IssuerPublished && strings.HasSuffix(cluster.Boot.Issuer, suffix) {
			return cluster
		}
	}
	return nil
}

// FindIssuer returns the OIDC issuer of the cluster that has or had a URL, or nil.
func FindIssuer(view *resource.View, url string) *entra.Issuer {
	for _, cluster := range model.Clusters(view, model.ClusterType) {
		if urls := append([]string{cluster.Boot.Issuer}, cluster.FormerIssuers...); cluster.IssuerPublished && slices.Contains(urls, url) {
			return &entra.Issuer{Keys: publicKeys(cluster), URLs: urls}
		}
	}
	return nil
}

// publicKeys names each key as Kubernetes does in its tokens: by the hash of its DER form.
func publicKeys(c *model.Cluster) *jose.JSONWebKeySet {
	set := &jose.JSONWebKeySet{}
	keys, _ := keyutil.ParsePublicKeysPEM([]byte(c.Boot.Keys.At(time.Now()).TokenKeys())) // we made them
	for _, public := range keys {
		der, _ := x509.MarshalPKIXPublicKey(public)
		digest := sha256.Sum256(der)
		set.Keys = append(set.Keys, jose.JSONWebKey{
			Key: public, KeyID: base64.RawURLEncoding.EncodeToString(digest[:]), Algorithm: string(jose.ES256), Use: "sig",
		})
	}
	return set
}
