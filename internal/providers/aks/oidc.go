package aks

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"k8s.io/client-go/util/keyutil"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/api"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/controlplane"
)

// Every control plane starts with its issuer. Switching the feature on only publishes it.
func (s *Service) issuerURL(plane string) string {
	return s.Endpoint + "/oidc/" + s.Tenant + "/" + plane + "/"
}

// IssuerRoutes adds the paths of the clusters' OIDC issuers, which need no token.
func (s *Service) IssuerRoutes(handle func(pattern string, handler http.HandlerFunc)) {
	serve := func(path string, document func(*clusterState) any) {
		handle("GET /oidc/{tenant}/{plane}/"+path, func(w http.ResponseWriter, r *http.Request) {
			view, err := s.Repository.Read(r.Context())
			if err != nil {
				api.WriteError(w, arm.Errorf(http.StatusServiceUnavailable, "ServiceUnavailable", "The store cannot be read; try again."))
			} else if state := publishedIssuer(view, "/"+r.PathValue("tenant")+"/"+r.PathValue("plane")+"/"); state != nil {
				api.WriteJSON(w, http.StatusOK, document(state))
			} else {
				api.WriteError(w, arm.Errorf(http.StatusNotFound, "NotFound", "No cluster has this OIDC issuer."))
			}
		})
	}
	serve(".well-known/openid-configuration", func(state *clusterState) any {
		return arm.Doc{
			"issuer": state.Boot.Issuer, "jwks_uri": state.Boot.Issuer + controlplane.JWKSPath, "response_types_supported": []string{"id_token"},
			"subject_types_supported": []string{"public"}, "id_token_signing_alg_values_supported": []jose.SignatureAlgorithm{jose.ES256},
		}
	})
	serve(controlplane.JWKSPath, func(state *clusterState) any { return state.publicKeys() })
}

func publishedIssuer(view *resource.View, suffix string) *clusterState {
	for _, cluster := range view.List(ClusterType, "") {
		if properties(cluster).Bool("oidcIssuerProfile.enabled") && strings.HasSuffix(clusterOf(cluster).Boot.Issuer, suffix) {
			return clusterOf(cluster)
		}
	}
	return nil
}

// IssuerKeys returns the keys of a cluster's OIDC issuer, or nil.
func IssuerKeys(view *resource.View, issuer string) *jose.JSONWebKeySet {
	if state := publishedIssuer(view, issuer); state != nil && state.Boot.Issuer == issuer {
		return state.publicKeys()
	}
	return nil
}

// publicKeys names each key as Kubernetes does in its tokens: by the hash of its DER form.
func (c *clusterState) publicKeys() *jose.JSONWebKeySet {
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
