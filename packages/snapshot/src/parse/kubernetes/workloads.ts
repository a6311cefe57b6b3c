import type { Container, KubeDaemonSet, KubePod, SandboxEvent } from '../../wire/index.ts';
import { unlessMasked } from '../errors.ts';
import { defined, type JsonObject, marker, objectOf, objectsOf, textOf, textsOf, unlessEmpty } from '../json.ts';
import { containsMask, optional, toAddress, toInteger } from '../values.ts';
import { isNetworkVariable, keepNetworkFlags } from './flags.ts';
import { creationTimeOf, identityLabelsOf, identityOf, keepStrings, metadataOf, trimStrings } from './metadata.ts';
import { podFailureOf } from './pod-failure.ts';

const MESSAGE_LENGTH = 600;

/** The API server and the controller manager are here for their flags, which hold the cluster's address ranges. */
const NETWORK_COMPONENT =
  /(?:^|-)(?:flannel|calico|canal|tigera-operator|cilium|anetd|aws-node|azure-cns|weave-net|kube-router|kindnet|antrea|kube-ovn|ovnkube|multus|kube-proxy|coredns|kube-dns|dns-default|node-?local-?dns|metallb|kube-vip|kube-apiserver|kube-controller-manager|podpath)(?:-|$)/;

const NETWORK_NAMESPACE =
  /^(?:kube-(?:system|flannel|router|ovn)|flannel|calico-(?:system|apiserver)|tigera-operator|cilium(?:-system)?|ovn-kubernetes|openshift-(?:dns|kube-proxy|multus|ovn-kubernetes)|metallb-system|podpath)$/;

export function isNetworkName(name: string): boolean {
  return NETWORK_COMPONENT.test(name);
}

function isNetworkComponent(object: unknown): boolean {
  const { name, labels } = metadataOf(object);
  const { app, 'k8s-app': k8sApp, 'app.kubernetes.io/name': appName } = objectOf(labels);
  return textsOf([name, app, k8sApp, appName]).some(isNetworkName);
}

/** An application can be named like an agent, as canal-server is. Its termination message must stay in the cluster. */
function runsWhereAgentsDo(pod: unknown): boolean {
  const isOnHostNetwork = objectOf(objectOf(pod).spec).hostNetwork === true;
  return isOnHostNetwork || NETWORK_NAMESPACE.test(textOf(metadataOf(pod).namespace) ?? '');
}

export function isNetworkDaemonSet(daemonSet: unknown): boolean {
  return isNetworkComponent(daemonSet);
}

/** One of the network's own pods, or any pod that is on a node and still waits for its address. */
export function isNetworkPod(pod: unknown): boolean {
  const spec = objectOf(objectOf(pod).spec);
  const status = objectOf(objectOf(pod).status);
  const isWaiting = Boolean(spec.nodeName) && !spec.hostNetwork && status.phase === 'Pending' && !status.podIP;
  return isWaiting || isNetworkComponent(pod);
}

function trimContainer(container: JsonObject): Container {
  const commandLine = [...textsOf(container.command), ...textsOf(container.args)];
  const literals = objectsOf(container.env).filter((variable) => variable.value !== undefined);
  const env = Object.fromEntries(literals.map((variable) => [textOf(variable.name), variable.value]));
  return defined({
    name: textOf(container.name) ?? '',
    image: textOf(container.image),
    args: commandLine.length > 0 ? keepNetworkFlags(commandLine) : undefined,
    env: trimStrings(env, (name, value) => (isNetworkVariable(name) && !containsMask(value) ? value : undefined)),
  });
}

/** Why a container is not running, if it is not. */
function troubleOf(container: JsonObject): string | undefined {
  const { waiting, terminated } = objectOf(container.state);
  if (!terminated) return textOf(objectOf(waiting).reason);
  const { reason, exitCode } = objectOf(terminated);
  return textOf(reason) ?? `ExitCode:${textOf(exitCode)}`;
}

function initStatusOf(status: JsonObject): string | undefined {
  const containers = objectsOf(status.initContainerStatuses);
  const isDone = (container: JsonObject): boolean =>
    (container.started === true && container.ready === true) ||
    objectOf(objectOf(container.state).terminated).exitCode === 0;
  const pending = containers.find((container) => !isDone(container));
  if (!pending) return undefined;
  const trouble = troubleOf(pending);
  return `Init:${trouble && trouble !== 'PodInitializing' ? trouble : `${containers.indexOf(pending)}/${containers.length}`}`;
}

/** As kubectl works out its STATUS column. */
function statusOf(status: JsonObject, deleting: boolean): string {
  if (deleting) return 'Terminating';
  const troubles = objectsOf(status.containerStatuses).flatMap((container) => troubleOf(container) ?? []);
  const trouble = troubles.find((reason) => reason !== 'Completed' || status.phase !== 'Running');
  return initStatusOf(status) ?? trouble ?? textOf(status.reason) ?? textOf(status.phase) ?? 'Unknown';
}

function readinessOf(status: JsonObject): boolean | undefined {
  const condition = objectsOf(status.conditions).find(({ type }) => type === 'Ready');
  if (condition) return textOf(condition.status)?.toLowerCase() === 'true';
  return unlessEmpty(objectsOf(status.containerStatuses))?.every((container) => container.ready === true);
}

export function trimPod(pod: unknown): KubePod {
  const metadata = metadataOf(pod);
  const spec = objectOf(objectOf(pod).spec);
  const status = objectOf(objectOf(pod).status);
  const ips = unlessEmpty(objectsOf(status.podIPs).map(({ ip }) => ip)) ?? [status.podIP];
  const [owner] = objectsOf(metadata.ownerReferences);
  const restarts = objectsOf(status.containerStatuses).map((container) => toInteger(container.restartCount ?? 0));
  return defined({
    ...identityOf(pod),
    node: textOf(spec.nodeName) || undefined,
    createdAt: creationTimeOf(pod),
    deleting: marker(metadata.deletionTimestamp),
    hostNetwork: spec.containers || spec.hostNetwork ? spec.hostNetwork === true : undefined,
    ips: ips.flatMap((ip) => unlessMasked(() => optional(toAddress, ip)) ?? []),
    status: statusOf(status, Boolean(metadata.deletionTimestamp)),
    ready: readinessOf(status),
    restarts: unlessEmpty(restarts)?.reduce((sum, count) => sum + count),
    failure: isNetworkComponent(pod) ? podFailureOf(status, runsWhereAgentsDo(pod)) : undefined,
    ageSeconds: optional(toInteger, objectOf(pod).ageSeconds),
    owner: owner && { kind: textOf(owner.kind) ?? '', name: textOf(owner.name) ?? '' },
    labels: identityLabelsOf(pod),
    containers: isNetworkComponent(pod) ? unlessEmpty(objectsOf(spec.containers).map(trimContainer)) : undefined,
  });
}

export function trimDaemonSet(daemonSet: unknown): KubeDaemonSet {
  const template = objectOf(objectOf(objectOf(daemonSet).spec).template);
  const spec = objectOf(template.spec);
  return defined({
    ...identityOf(daemonSet),
    labels: identityLabelsOf(daemonSet),
    nodeSelector: keepStrings(spec.nodeSelector, () => true),
    containers: objectsOf(spec.containers).map(trimContainer),
  });
}

/** Reads both the core and the `events.k8s.io` form. Any other event gives undefined. */
export function trimSandboxEvent(raw: unknown): SandboxEvent | undefined {
  const event = objectOf(raw);
  if (event.reason !== 'FailedCreatePodSandBox') return undefined;
  const pod = objectOf(event.involvedObject ?? event.regarding);
  const message = (textOf(event.message ?? event.note) ?? '')
    // Each attempt has a new sandbox id, and a plugin may quote its own configuration or a URL with a password.
    .replace(/ ?"?\b[\da-f]{64}\b"?/g, '')
    .replace(/\{.*/s, '{…}')
    .replace(/:\/\/[^\s/@]{1,200}@/g, '://');
  return defined({
    namespace: textOf(pod.namespace) ?? 'default',
    pod: textOf(pod.name) ?? '',
    node: textOf(objectOf(event.source ?? event.deprecatedSource).host) || textOf(event.reportingInstance) || undefined,
    message: [...message].slice(0, MESSAGE_LENGTH).join(''),
  });
}
