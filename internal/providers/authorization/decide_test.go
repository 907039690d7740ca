package authorization

import "testing"

func TestAWildcardStandsForAnyNumberOfSegments(t *testing.T) {
	for action, want := range map[string]bool{
		"Microsoft.KeyVault/vaults/read":              true,
		"Microsoft.KeyVault/vaults/keys/read":         true,
		"microsoft.keyvault/vaults/keys/version/read": true,
		"Microsoft.KeyVault/vaults/write":             false,
		"Microsoft.KeyVault/vaultsread":               false,
		"Microsoft.KeyVault/read":                     false,
	} {
		if got := covers([]string{"Microsoft.KeyVault/vaults/*/read"}, action); got != want {
			t.Errorf("%s is covered: %t", action, got)
		}
	}
}
