import type { CalledService, CallFailure } from '@podpath/snapshot/wire';
import type { Evidence, FixStep } from '../../finding.ts';
import { asAlternative, elsewhere, NO_DISRUPTION, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, distinct, type Endpoint, isServer, listOf } from '../../view/index.ts';
import type { Description, Rule, Some } from '../rule.ts';
import { caseOf, namesOf } from '../suspects.ts';
import { callersIn, failuresOnTheWay } from './api-call-way.ts';

/** A refusal or an error came from the pod, so the way to it is open. */
const LOST_CALLS: Partial<Record<CallFailure, string>> = {
  timeout: 'timed out',
  unreachable: 'found no way there',
  proxy: "failed in the API server's tunnel to the nodes",
};

/** A call that the API server lost on its way to pods. */
interface LostCall extends CalledService {
  /** For a sentence. */
  name: string;
  failure: CallFailure;
  apiService?: string;
  /** False for a webhook whose failure may have been a passing one. */
  persists: boolean;
  /** The ready ones, on nodes that are not settling. Undefined if they were not collected. */
  endpoints?: Endpoint[];
  /** Of the pods. A firewall sees this port, and not the Service's. */
  podPorts: number[];
}

const serviceOf = ({ namespace, service }: CalledService): string => `${namespace}/${service}`;

function backendsOf(view: ClusterView, called: CalledService): Pick<LostCall, 'endpoints' | 'podPorts'> {
  const service = view.entries('services')?.find(({ namespace, name }) => `${namespace}/${name}` === serviceOf(called));
  const slices = view
    .entries('endpointSlices')
    ?.filter((slice) => serviceOf({ ...slice, port: 0 }) === serviceOf(called));
  // A capture may list the EndpointSlices of only some namespaces.
  if (!slices || (slices.length === 0 && view.state.collectedByHand)) return { podPorts: [] };
  const front = service?.ports.find(({ port }) => port === called.port);
  const ports = slices.flatMap((slice) => slice.ports).filter(({ name }) => !front?.name || name === front.name);
  return {
    endpoints: slices
      .flatMap(({ endpoints }) => endpoints)
      .filter(({ ready, node }) => ready && !view.node(node)?.settling),
    podPorts: distinct(ports.map(({ port }) => port)),
  };
}

function lostCalls(view: ClusterView): LostCall[] {
  const apis = view.entries('apiServices') ?? [];
  // A webhook's event may be old. If an aggregated API behind the same Service is available, the Service is in reach.
  const reached = new Set(apis.filter(({ available }) => available).map(serviceOf));
  const webhooks = view.entries('webhookFailures')?.filter((call) => !reached.has(serviceOf(call))) ?? [];
  return [
    ...apis.map((api) => ({ ...api, name: `the aggregated API ${api.name}`, apiService: api.name, persists: true })),
    ...webhooks.map((call) => ({ ...call, name: `the webhook ${call.webhook}`, persists: call.persists === true })),
  ]
    .flatMap(({ failure, ...call }): LostCall[] =>
      failure && LOST_CALLS[failure] ? [{ ...call, failure, ...backendsOf(view, call) }] : [],
    )
    .filter(({ endpoints }) => endpoints?.length !== 0);
}

function tryCall({ namespace, service, port }: CalledService): FixStep {
  return withKubectl(
    {
      purpose: 'investigate',
      title: 'Have the API server call that Service',
      disruption: NO_DISRUPTION,
      verify: 'Any HTTP status, even 401 or 404, shows that the way is open. A timeout shows that it is not.',
    },
    [
      sh`kubectl get --request-timeout=15s --raw=${`/api/v1/namespaces/${namespace}/services/https:${service}:${port}/proxy/`}`,
      sh`kubectl --namespace=${namespace} get networkpolicies`,
    ],
  );
}

function fixFor(view: ClusterView, calls: Some<LostCall>): FixStep[] {
  const [{ apiService }] = calls;
  const ports = listOf(distinct(calls.flatMap(({ podPorts }) => podPorts.map(String)))) || "the pods' own port";
  const isManaged = view.entries('nodes') !== undefined && !view.nodes.some(isServer);
  const verify = apiService
    ? `\`kubectl get apiservice ${apiService}\` says True.`
    : 'The workloads that waited get their pods.';
  const byHand = (title: string, disruption: string): FixStep =>
    elsewhere({ purpose: 'lasting', title, disruption, verify });
  const test = tryCall(calls[0]);
  if (calls.every(({ failure }) => failure === 'proxy')) {
    return [
      test,
      byHand(
        "Restore the API server's tunnel: its agents (konnectivity-agent, or k3s's and RKE2's own) must run, reach the control plane, and reach the pods",
        NO_DISRUPTION,
      ),
    ];
  }
  const firewall = isManaged
    ? "the nodes' security group or the VPC's firewall, for the control plane's addresses only"
    : "the firewall of the pods' nodes, for the control-plane nodes only";
  const onHost =
    'If the control plane has no route to pod addresses, as on EKS with an overlay, run those pods with hostNetwork: true';
  return [
    test,
    byHand(
      `Open TCP ${ports} in ${firewall}`,
      'The price: the control plane can then reach that port on every pod there.',
    ),
    ...asAlternative([
      byHand(`If a network policy selects those pods, admit the API server's addresses to TCP ${ports}`, NO_DISRUPTION),
    ]),
    ...(isManaged
      ? asAlternative([byHand(onHost, "The pods restart. The price: their port is open on the node's own addresses.")])
      : []),
  ];
}

function evidenceOf({ name, failure, endpoints, podPorts, ...called }: LostCall): Evidence {
  const pods = endpoints
    ? ` It has ready endpoints: ${listOf(endpoints.map(({ address }) => address))}${podPorts.length > 0 ? `, on TCP ${listOf(podPorts.map(String))}` : ''}.`
    : '';
  return {
    text: `The API server's call to ${name}, at the Service ${serviceOf(called)}, ${LOST_CALLS[failure]}.${pods}`,
  };
}

function nodesOf(view: ClusterView, calls: readonly LostCall[]): string[] {
  const servers = callersIn(view);
  return servers.length > 0 ? servers : namesOf(calls.flatMap(({ endpoints = [] }) => endpoints));
}

function describePassing(view: ClusterView, calls: Some<LostCall>): Description {
  return {
    toConfirm: 'Have the API server call that Service again.',
    nodes: nodesOf(view, calls),
    summary: `The API server lost a call to ${listOf(distinct(calls.map(({ name }) => name)))}, and no event shows that it keeps happening.`,
    evidence: calls.map(evidenceOf),
    fix: [tryCall(calls[0])],
  };
}

function describe(view: ClusterView, calls: Some<LostCall>): Description {
  const working = view.entries('apiServices')?.filter(({ available }) => available) ?? [];
  // One webhook that times out may merely be slow, and pods that were not listed may not be ready.
  const isTelling =
    calls.some(({ endpoints }) => endpoints) &&
    (distinct(calls.map(serviceOf)).length > 1 ||
      calls.some(({ apiService, failure }) => apiService || failure !== 'timeout'));
  return {
    severity: isTelling ? 'critical' : 'warning',
    confidence: isTelling ? 'likely' : 'possible',
    toConfirm: 'Call the same pod from another pod. If it answers there, the fault is on the way from the API server.',
    nodes: nodesOf(view, calls),
    summary: `The API server gets no answer from the pods of ${listOf(distinct(calls.map(serviceOf)))}.`,
    harm: `Requests that need ${listOf(distinct(calls.map(({ name }) => name)))} fail.`,
    evidence: [
      ...calls.map(evidenceOf),
      ...(working.length > 0
        ? [{ text: `The API server does reach ${listOf(distinct(working.map(serviceOf)))}.` }]
        : []),
    ],
    fix: fixFor(view, calls),
  };
}

export const controlPlaneBlocked: Rule = {
  id: 'control-plane-blocked',
  title: 'The API server cannot reach pods',
  group: 'services',
  firesWhen:
    "The API server's calls to an aggregated API or an admission webhook are lost, while their Service has ready endpoints. A webhook's calls must have failed four times or more, over 2 min or more, and in a live cluster must still be failing. Its nodes are those of the control plane or, where that is managed, those of the pods.",
  lookAlikes: [
    'A Service without ready endpoints, or a pod that refuses the call or answers with an error.',
    'Calls that are lost because the pod network is broken on their way: that finding covers them. A dead node does so only if it holds one of the endpoints.',
    'A webhook call that was lost in passing, as when its node rebooted. That is only `info`.',
  ],
  remedy: "Open the pods' port to the control plane, in the firewall or the network policy that closes it.",
  needs: {},
  uses: { cluster: ['apiServices', 'webhookFailures', 'endpointSlices'] },
  causedByUpgradeOf: ['cni', 'kube-proxy', 'kubelet', 'os'],
  check({ view, unexplained }) {
    const servers = view.nodes.filter(isServer);
    if (servers.length > 0 && servers.every(({ settling }) => settling)) return [];
    const open = new Set(unexplained);
    const lost = lostCalls(view);
    const calls = lost
      .filter(({ persists }) => persists)
      .map((call) => ({
        ...call,
        effect: 'shown' as const,
        explains: failuresOnTheWay(view, namesOf(call.endpoints ?? [])),
      }));
    const blocked = new Set(calls.map(serviceOf));
    const passing = lost.filter((call) => !blocked.has(serviceOf(call))).map((call) => ({ ...call, explains: [] }));
    const alone = calls.filter(({ explains }) => explains.length === 0);
    // The runner makes these evidence of the cause that explains their probes. This rule explains no probe itself.
    const inAWake = calls.filter(({ explains }) => explains.length > 0 && !explains.some((probe) => open.has(probe)));
    return [
      ...[alone, inAWake].flatMap((clues) => caseOf(clues, (found) => describe(view, found))),
      ...caseOf(passing, (found) => describePassing(view, found)),
    ];
  },
};
