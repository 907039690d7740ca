// The parts of the API's documents that the pages read.

/**
 * @template P
 * @typedef {{id: string, name: string, location: string, tags?: Record<string, string>, eTag?: string, properties: P}} Resource
 */

/** @typedef {{provisioningState: string, powerState?: {code: string}}} Status */
/** @typedef {Resource<Status> & {managedBy?: string}} Group */

/**
 * @typedef {Status & {
 *   name: string, mode: string, osType: string, count?: number, vmSize?: string, availabilityZones?: string[],
 *   orchestratorVersion: string, currentOrchestratorVersion?: string, scaleSetPriority?: string, eTag?: string,
 *   enableAutoScaling?: boolean, minCount?: number, maxCount?: number, virtualMachinesProfile?: object,
 * }} Pool
 */

/**
 * @typedef {Resource<Status & {
 *   kubernetesVersion: string, currentKubernetesVersion?: string, nodeResourceGroup: string, agentPoolProfiles: Pool[],
 *   networkProfile?: {networkPlugin?: string, networkPluginMode?: string}, aadProfile?: object,
 *   apiServerAccessProfile?: {enablePrivateCluster?: boolean},
 * }> & {sku?: {tier: string}}} Cluster
 */

/**
 * @typedef {{
 *   name: string, zones?: string[], aksleSimulated: boolean, aksleDown: boolean,
 *   properties: {provisioningState: string, kubernetes: {currentOrchestratorVersion: string}},
 * }} Machine
 */

/**
 * @typedef {Resource<Status & {
 *   connectivityStatus: string, lastConnectivityTime?: string, kubernetesVersion?: string, agentVersion?: string,
 *   totalNodeCount?: number, totalCoreCount?: number, distribution?: string, infrastructure?: string,
 * }>} ArcCluster
 */

/**
 * @typedef {{
 *   kind: string, namespace: string, name: string, complianceState: string,
 *   statusConditions?: {type: string, message: string}[],
 * }} FluxObject
 */

/** @typedef {{url?: string} | null | undefined} FluxSource */

/**
 * @typedef {Resource<Status & {
 *   complianceState?: string, errorMessage?: string, sourceSyncedCommitId?: string, statuses?: FluxObject[],
 *   gitRepository: FluxSource, bucket: FluxSource, azureBlob: FluxSource, ociRepository: FluxSource,
 * }>} FluxConfiguration
 */

/** @typedef {{code: string, message: string, target?: string}} Problem */

/**
 * @typedef {{
 *   operationId: string, action: string, resourceId: string, caller: string, status: string,
 *   startTime: string, endTime?: string, error?: Problem, rule?: string,
 * }} Activity
 */

/** @typedef {{title: string, content: import("./dom.js").Child[]}} Page */

export {};
