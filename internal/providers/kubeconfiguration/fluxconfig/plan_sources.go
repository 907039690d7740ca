package fluxconfig

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/source"
)

func (p *plan) addSource(kind string, object client.Object) {
	p.sourceKind, p.objects = kind, append(p.objects, object)
}

// auth names the cluster's own secret if the source refers to one, or else one made of the values.
func (p *plan) auth(definition arm.Doc, values map[string]string) *meta.LocalObjectReference {
	if local := definition.Text("localAuthRef"); local != "" {
		return &meta.LocalObjectReference{Name: local}
	}
	return p.addSecret("auth", values)
}

// checkURL refuses, without repeating it, an address that holds a secret: every reader would see it.
func (p *plan) checkURL(target string, u *url.URL, schemes ...string) *url.URL {
	if u == nil || u.Hostname() == "" || !slices.Contains(schemes, u.Scheme) {
		p.refuse(target, "The field %s must be a URL with a host, that starts with %s://.", target, strings.Join(schemes, ":// or "))
		return &url.URL{}
	}
	if _, hasPassword := u.User.Password(); hasPassword || u.RawQuery != "" {
		p.refuse(target, "The field %s may hold no password or query. Secrets have fields of their own, which are never returned.", target)
	}
	return u
}

func (p *plan) url(target string, schemes ...string) *url.URL {
	u, _ := url.Parse(p.body.Text(target)) // It is nil after an error.
	return p.checkURL(target, u, schemes...)
}

func (p *plan) checkRange(target, versions string) {
	if _, err := semver.NewConstraint(versions); versions != "" && err != nil {
		p.refuse(target, "The field %s is %q, which is not a range of versions such as >=1.2.0.", target, versions)
	}
}

// gitAccess is how a Git source signs in.
type gitAccess struct {
	user, password, ca, knownHosts string
}

// gitSpec gives the URL in Flux's form, and the secret that its protocol needs.
func (p *plan) gitSpec(target string, definition arm.Doc, access gitAccess, schemes ...string) sourcev1.GitRepositorySpec {
	u, _ := source.ParseGitURL(p.body.Text(target)) // It is nil after an error.
	u = p.checkURL(target, u, schemes...)
	values := map[string]string{"username": access.user, "password": access.password, "ca.crt": access.ca}
	if u.Scheme == "ssh" {
		p.sshKey, p.needsKey = cmp.Or(p.protected("sshPrivateKey"), p.sshKey), !definition.Has("localAuthRef")
		values = map[string]string{"identity": p.sshKey, "known_hosts": access.knownHosts}
	}
	return sourcev1.GitRepositorySpec{URL: u.String(), SecretRef: p.auth(definition, values), Suspend: p.suspend}
}

func (p *plan) addGitRepository(path string) {
	git := p.body.Object(path)
	spec := p.gitSpec(path+".url", git, gitAccess{
		user: git.Text("httpsUser"), password: p.protected("httpsKey"), ca: p.field(path + ".httpsCACert"),
		knownHosts: p.field(path + ".sshKnownHosts"),
	}, "https", "http", "ssh")
	spec.Interval, spec.Timeout = *p.seconds(git, "syncIntervalInSeconds"), sourceTimeout(p.seconds(git, "timeoutInSeconds"))
	spec.Provider = git.Text("provider")
	ref := git.Object("repositoryRef")
	spec.Reference = &sourcev1.GitRepositoryRef{
		Branch: ref.Text("branch"), Tag: ref.Text("tag"), SemVer: ref.Text("semver"), Commit: ref.Text("commit"),
	}
	p.checkRange(path+".repositoryRef.semver", spec.Reference.SemVer)
	p.addSource(sourcev1.GitRepositoryKind, &sourcev1.GitRepository{ObjectMeta: p.metadata(p.name), Spec: spec})
}

func (p *plan) addBucket(path string) {
	bucket, u := p.body.Object(path), p.url(path+".url", "https", "http")
	if u.Scheme == "http" && !bucket.Bool("insecure") {
		p.refuse(path+".insecure", "The bucket's URL is plain HTTP, so insecure must be true.")
	}
	p.addBucketSource(path, "bucketName", sourcev1.BucketSpec{
		// Flux's insecure means plain HTTP, which the default of true must not force on an https URL.
		Provider: sourcev1.BucketProviderGeneric, Endpoint: u.Host, Insecure: u.Scheme == "http",
		SecretRef: p.auth(bucket, map[string]string{"accesskey": bucket.Text("accessKey"), "secretkey": p.protected("bucketSecretKey")}),
	})
}

func (p *plan) addAzureBlob(path string) {
	blob := p.body.Object(path)
	principal := blob.Object("servicePrincipal")
	p.addBucketSource(path, "containerName", sourcev1.BucketSpec{
		Provider: sourcev1.BucketProviderAzure, Endpoint: p.url(path+".url", "https", "http").String(),
		SecretRef: p.auth(blob, map[string]string{
			"accountKey": blob.Text("accountKey"), "sasKey": blob.Text("sasToken"),
			"clientId": cmp.Or(principal.Text("clientId"), blob.Text("managedIdentity.clientId")),
			"tenantId": principal.Text("tenantId"), "clientSecret": principal.Text("clientSecret"),
			"clientCertificate":         p.field(path + ".servicePrincipal.clientCertificate"),
			"clientCertificatePassword": principal.Text("clientCertificatePassword"),
		}),
	})
}

func (p *plan) addBucketSource(path, nameField string, spec sourcev1.BucketSpec) {
	definition := p.body.Object(path)
	if spec.BucketName = definition.Text(nameField); spec.BucketName == "" {
		p.refuse(path+"."+nameField, "The field %s.%s is required.", path, nameField)
	}
	spec.Interval, spec.Timeout = *p.seconds(definition, "syncIntervalInSeconds"), sourceTimeout(p.seconds(definition, "timeoutInSeconds"))
	spec.Suspend = p.suspend
	p.addSource(sourcev1.BucketKind, &sourcev1.Bucket{ObjectMeta: p.metadata(p.name), Spec: spec})
}

func (p *plan) addOCIRepository(path string) {
	oci := p.body.Object(path)
	ref := oci.Object("repositoryRef")
	p.checkRange(path+".repositoryRef.semver", ref.Text("semver"))
	spec := sourcev1.OCIRepositorySpec{
		URL: p.url(path+".url", "oci").String(), Insecure: oci.Bool("insecure"), ServiceAccountName: oci.Text("serviceAccountName"),
		Suspend:  p.suspend,
		Interval: *p.seconds(oci, "syncIntervalInSeconds"), Timeout: sourceTimeout(p.seconds(oci, "timeoutInSeconds")),
		Reference: &sourcev1.OCIRepositoryRef{Tag: ref.Text("tag"), SemVer: ref.Text("semver"), Digest: ref.Text("digest")},
		SecretRef: p.auth(oci, nil),
		CertSecretRef: p.addSecret("tls", map[string]string{
			"ca.crt": p.field(path + ".tlsConfig.caCertificate"), "tls.crt": p.field(path + ".tlsConfig.clientCertificate"),
			"tls.key": p.field(path + ".tlsConfig.privateKey"),
		}),
	}
	if oci.Bool("useWorkloadIdentity") {
		spec.Provider = sourcev1.AzureOCIProvider
	}
	if layer := oci.Object("layerSelector"); layer != nil {
		spec.LayerSelector = &sourcev1.OCILayerSelector{MediaType: layer.Text("mediaType"), Operation: layer.Text("operation")}
	}
	if verify := oci.Object("verify"); len(verify) > 0 {
		keys := verify.TextMap("verificationConfig")
		for name, key := range keys {
			keys[name] = p.decode(path+".verify.verificationConfig", key)
		}
		spec.Verify = &sourcev1.OCIRepositoryVerification{
			Provider: cmp.Or(verify.Text("provider"), "cosign"), SecretRef: p.addSecret("verify", keys),
		}
		for _, identity := range verify.Objects("matchOidcIdentity") {
			spec.Verify.MatchOIDCIdentity = append(spec.Verify.MatchOIDCIdentity,
				sourcev1.OIDCIdentityMatch{Issuer: identity.Text("issuer"), Subject: identity.Text("subject")})
		}
	}
	p.addSource(sourcev1.OCIRepositoryKind, &sourcev1.OCIRepository{ObjectMeta: p.metadata(p.name), Spec: spec})
}
