// What `podpath check` creates. The pods have the privileges of the chart's DaemonSets, and no more.
import { PLANS } from '@podpath/reporter';
import { type KubeNode, shortHash } from '@podpath/snapshot/wire';

export const NAME_LABEL = 'app.kubernetes.io/name';

/** Not the chart's names: an installed podpath finds its own pods and Service by those. */
export const CHECK = 'podpath-check';
export const NODE_POD = 'podpath-check-node';
export const PROBE_POD = 'podpath-check-probe';

/** Beside the chart's 9787, so that both can run. */
export const HOST_PORT = 9789;
const POD_PORT = 9788;
const RUN_DIR = '/run/podpath-check';

/** The kubelet ends a pod after this long, whatever has become of the command that made it. */
export const POD_LIFE_SECONDS = 300;

export interface PodSettings {
  image: string;
  egress?: string;
  /** The API server's address in the kubeconfig, and those behind the `kubernetes` Service. */
  apiUrl: string;
  apiEndpoints: string[];
  isOpenShift: boolean;
}

export interface Creation {
  /** The collection to post it to. */
  path: string;
  object: object;
}

export function namespaceObject(name: string): Creation {
  const labels = { [NAME_LABEL]: CHECK, 'pod-security.kubernetes.io/enforce': 'privileged' };
  return { path: '/api/v1/namespaces', object: { metadata: { name, labels } } };
}

/** The node reporters' account may post letters and read the plans, in this namespace alone. */
export function sharedObjects(namespace: string): Creation[] {
  const metadata = { name: CHECK };
  const [core, rbac] = ['/api/v1', '/apis/rbac.authorization.k8s.io/v1'].map((api) => `${api}/namespaces/${namespace}`);
  const rules = [
    { apiGroups: [''], resources: ['configmaps'], verbs: ['create'] },
    { apiGroups: [''], resources: ['configmaps'], verbs: ['get'], resourceNames: [PLANS] },
  ];
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: CHECK };
  const subjects = [{ kind: 'ServiceAccount', name: CHECK, namespace }];
  return [
    { path: `${core}/serviceaccounts`, object: { metadata } },
    { path: `${rbac}/roles`, object: { metadata, rules } },
    { path: `${rbac}/rolebindings`, object: { metadata, roleRef, subjects } },
  ];
}

export function serviceObject(namespace: string, type: 'NodePort' | 'ClusterIP'): Creation {
  const labels = { [NAME_LABEL]: PROBE_POD };
  const ports = [{ name: 'probe', protocol: 'TCP', port: POD_PORT }];
  const spec = { type, ipFamilyPolicy: 'PreferDualStack', selector: labels, ports };
  return { path: `/api/v1/namespaces/${namespace}/services`, object: { metadata: { name: PROBE_POD, labels }, spec } };
}

/** By where the reporter looks for them. The kubelet makes a folder that is missing, so only those in use are named. */
function hostFoldersOf(node: KubeNode, { isOpenShift }: PodSettings): [inPod: string, onHost: string][] {
  const hasFlannel = Object.keys(node.annotations ?? {}).some((key) => key.startsWith('flannel.'));
  // With its own flannel off, k3s reads the usual folder, and its own would look like a node without a CNI.
  const hasOwnCni = hasFlannel && node.versions.kubelet?.includes('k3s');
  const cni = hasOwnCni ? '/var/lib/rancher/k3s/agent/etc/cni/net.d' : '/etc/cni/net.d';
  const flannel: [string, string][] = hasFlannel ? [['/run/flannel', '/run/flannel']] : [];
  return [[cni, isOpenShift ? '/etc/kubernetes/cni/net.d' : cni], ...flannel];
}

function environment(values: Record<string, string | number | undefined>): object[] {
  return Object.entries(values).flatMap(([name, value]) => (value ? [{ name, value: String(value) }] : []));
}

interface Role {
  name: string;
  program: 'node' | 'probe';
  spec: object;
  container: object;
  security: object;
  folders: [inPod: string, onHost: string][];
}

function podObject(namespace: string, node: KubeNode, settings: PodSettings, role: Role): Creation {
  const suffix = Buffer.from(shortHash(node.name), 'base64url').toString('hex', 0, 5);
  const folders = [['/run/podpath', RUN_DIR], ...role.folders.map(([inPod, onHost]) => [`/host${inPod}`, onHost])];
  const container = {
    name: role.program,
    image: settings.image,
    imagePullPolicy: 'IfNotPresent',
    command: ['node', '/app/reporter.js', role.program],
    terminationMessagePolicy: 'FallbackToLogsOnError',
    // It asks for nothing, so that a full node admits it too.
    resources: { requests: { memory: '0' }, limits: { memory: '512Mi' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      seccompProfile: { type: 'RuntimeDefault' },
      seLinuxOptions: settings.isOpenShift ? { type: 'spc_t' } : undefined,
      ...role.security,
    },
    volumeMounts: folders.map(([mountPath], index) => ({
      name: `host-${index}`,
      mountPath,
      readOnly: index > 0 || role.program === 'probe',
    })),
    ...role.container,
  };
  const metadata = {
    name: `${role.name}-${suffix}`,
    labels: { [NAME_LABEL]: role.name },
    // A mesh's sidecar would answer in the network's place.
    annotations: { 'sidecar.istio.io/inject': 'false', 'linkerd.io/inject': 'disabled' },
  };
  const spec = {
    // No controller and no scheduler stands between: either may be what is broken, and nothing brings the pod back.
    nodeName: node.name,
    tolerations: [{ operator: 'Exists' }],
    activeDeadlineSeconds: POD_LIFE_SECONDS,
    restartPolicy: 'OnFailure',
    terminationGracePeriodSeconds: 2,
    serviceAccountName: CHECK,
    enableServiceLinks: false,
    containers: [container],
    volumes: folders.map(([, path], index) => ({
      name: `host-${index}`,
      hostPath: { path, type: 'DirectoryOrCreate' },
    })),
    ...role.spec,
  };
  return { path: `/api/v1/namespaces/${namespace}/pods`, object: { metadata, spec } };
}

export function podObjects(namespace: string, node: KubeNode, settings: PodSettings): Creation[] {
  const { egress, apiUrl, apiEndpoints } = settings;
  const env = environment({
    NODE_NAME: node.name,
    PODPATH_CHECK_NAMESPACE: namespace,
    PODPATH_HOST_ROOT: '/host',
    PODPATH_HOST_PORT: HOST_PORT,
    PODPATH_EGRESS_TARGET: egress,
    PODPATH_KUBE_API_URL: apiUrl.startsWith('https:') ? apiUrl : undefined,
    PODPATH_KUBE_API_ENDPOINTS: apiEndpoints.join(','),
  });
  const reporter: Role = {
    name: NODE_POD,
    program: 'node',
    spec: { hostNetwork: true, dnsPolicy: 'Default' },
    container: { env },
    security: { runAsUser: 0, runAsGroup: 0, capabilities: { drop: ['ALL'], add: ['NET_ADMIN', 'NET_RAW'] } },
    folders: hostFoldersOf(node, settings),
  };
  const probe: Role = {
    name: PROBE_POD,
    program: 'probe',
    spec: {
      automountServiceAccountToken: false,
      securityContext: { sysctls: [{ name: 'net.ipv4.ping_group_range', value: '0 0' }] },
    },
    container: {},
    security: { runAsNonRoot: true, runAsUser: 65532, runAsGroup: 0, capabilities: { drop: ['ALL'] } },
    folders: [],
  };
  return [reporter, probe].map((role) => podObject(namespace, node, settings, role));
}
