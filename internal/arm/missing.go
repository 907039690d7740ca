package arm

var (
	groupMissing    = NewRule("rg-missing", 404, "ResourceGroupNotFound", Recorded, "The resource group does not exist.")
	resourceMissing = NewRule("resource-missing", 404, "ResourceNotFound", Recorded, "The resource, or its parent, does not exist.")
)

var namespaceUnknown = NewRule("namespace-unknown", 404, "InvalidResourceNamespace", Reported, "The provider does not exist.")

// NotFound reports a missing group or resource.
func NotFound(id ID) *Error {
	if id.Type() == GroupType {
		return groupMissing.Refuse("", "There is no resource group %q.", id.Name())
	}
	if id.Group() == "" {
		return resourceMissing.Refuse("", "There is no %s named %q.", id.Type(), id.Name())
	}
	return resourceMissing.Refuse("", "There is no %s named %q in resource group %q.", id.Type(), id.Name(), id.Group())
}

// UnknownNamespace reports a provider that does not exist.
func UnknownNamespace(namespace string) *Error {
	return namespaceUnknown.Refuse("", "There is no provider %q here. Azure's providers are named Microsoft.*.", namespace)
}
