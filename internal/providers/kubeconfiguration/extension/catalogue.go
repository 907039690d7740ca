package extension

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
	"github.com/aksle-dev/aksle/internal/source"
)

// wellKnown gives the usual namespace of Microsoft's extension types.
var wellKnown = map[string]string{
	fluxExtension:                               "flux-system",
	"microsoft.dapr":                            "dapr-system",
	"microsoft.openservicemesh":                 "arc-osm-system",
	"microsoft.azuremonitor.containers":         "azuremonitor-containers",
	"microsoft.azuremonitor.containers.metrics": "kube-system",
	"microsoft.azuredefender.kubernetes":        "mdc",
	"microsoft.policyinsights":                  "kube-system",
	"microsoft.azurekeyvaultsecretsprovider":    "kube-system",
	"microsoft.azure.secretstore":               "azure-secret-store",
	"microsoft.azureml.kubernetes":              "azureml",
	"microsoft.dataprotection.kubernetes":       "dataprotection-microsoft",
	"microsoft.azurecontainerstorage":           "acstor",
	"microsoft.appconfiguration":                "azappconfig-system",
	"microsoft.argocd":                          "argocd",
	"microsoft.arcdataservices":                 "arc",
	"microsoft.web.appservice":                  "appservice",
	"microsoft.app.environment":                 "appplat",
	"microsoft.eventgrid":                       "eventgrid-system",
	"microsoft.apimanagement.gateway":           "apim",
	"microsoft.iotoperations":                   "azure-iot-operations",
}

// Catalogue says which Helm chart stands behind each extension type.
type Catalogue struct {
	// UpgradeInterval is how often an extension that upgrades itself looks for a newer chart.
	UpgradeInterval metav1.Duration `json:"upgradeInterval"`
	Extensions      []Offer         `json:"extensions"`
}

// Offer is one extension type.
type Offer struct {
	Type       string `json:"type"`
	Repository string `json:"repository"`
	Chart      string `json:"chart"`
	Namespace  string `json:"namespace"`
	// ReleaseTrains maps each train's name to a range of the chart's versions.
	ReleaseTrains map[string]string `json:"releaseTrains"`
	Insecure      bool              `json:"insecure"`
	CAFile        string            `json:"caFile"`
	Username      string            `json:"username"`
	PasswordFile  string            `json:"passwordFile"`

	credentials source.Credentials
}

// ReadCatalogue reads a catalogue from YAML or JSON. With no file, it is empty.
func ReadCatalogue(file string) (Catalogue, error) {
	var c Catalogue
	if file == "" {
		return c, nil
	}
	data, err := os.ReadFile(file) // The operator names it.
	if err == nil {
		err = yaml.UnmarshalStrict(plaintext.Clean(data), &c)
	}
	if err == nil && c.UpgradeInterval.Duration != 0 && c.UpgradeInterval.Duration < time.Second {
		err = errors.New("upgradeInterval must be at least 1s")
	}
	if err != nil {
		return c, fmt.Errorf("read the catalogue of extensions %s: %w", file, err)
	}
	for i := range c.Extensions {
		offer := &c.Extensions[i]
		err := offer.complete(filepath.Dir(file))
		if c.offer(offer.Type) != offer {
			err = errors.New("the type is listed twice")
		}
		if err != nil {
			return c, fmt.Errorf("read the catalogue of extensions %s: entry %d (%s): %w", file, i+1, offer.Type, err)
		}
	}
	return c, nil
}

var repositoryURL = regexp.MustCompile(`^(https?|oci)://[^/]`)

func (o *Offer) complete(dir string) error {
	o.Chart = cmp.Or(o.Chart, strings.ToLower(o.Type[strings.LastIndex(o.Type, ".")+1:]))
	o.Namespace = cmp.Or(o.Namespace, wellKnown[strings.ToLower(o.Type)], o.Chart)
	if len(o.ReleaseTrains) == 0 {
		o.ReleaseTrains = map[string]string{"Stable": "*"}
	}
	switch {
	case o.Type == "" || arm.Same(o.Type, fluxExtension):
		return errors.New("type is required, and cannot be the built-in " + fluxExtension)
	case !repositoryURL.MatchString(o.Repository):
		return errors.New("repository must start with https://, http:// or oci://")
	case oncluster.CheckLabel("", o.Namespace) != nil:
		return fmt.Errorf("%q cannot be the name of a namespace", o.Namespace)
	}
	for train, versions := range o.ReleaseTrains {
		if _, err := semver.NewConstraint(versions); err != nil {
			return fmt.Errorf("release train %s: %q is not a range of versions", train, versions)
		}
	}
	ca, caErr := readBeside(dir, o.CAFile)
	password, passwordErr := readBeside(dir, o.PasswordFile)
	o.credentials = source.Credentials{CA: ca, Username: o.Username, Password: strings.TrimRight(string(plaintext.Clean(password)), "\n")}
	return errors.Join(caErr, passwordErr)
}

func readBeside(dir, file string) ([]byte, error) {
	if file == "" {
		return nil, nil
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(dir, file)
	}
	return os.ReadFile(file) // The operator names it.
}

func (c Catalogue) offer(extensionType string) *Offer {
	for i := range c.Extensions {
		if arm.Same(c.Extensions[i].Type, extensionType) {
			return &c.Extensions[i]
		}
	}
	return nil
}

func (c Catalogue) upgradeInterval() time.Duration {
	return cmp.Or(c.UpgradeInterval.Duration, 10*time.Minute)
}

// train returns a release train's range of versions, or "".
func (o *Offer) train(name string) string {
	for train, versions := range o.ReleaseTrains {
		if arm.Same(train, name) {
			return versions
		}
	}
	return ""
}

func (o *Offer) trains() string { return strings.Join(slices.Sorted(maps.Keys(o.ReleaseTrains)), ", ") }

func (o *Offer) repository() source.HelmRepository {
	return source.HelmRepository{URL: o.Repository, Insecure: o.Insecure, Credentials: o.credentials}
}
