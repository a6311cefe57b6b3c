// Questions to a real service about a cluster with many workloads and policies, under the Cilium of a real capture.
import { fileURLToPath } from 'node:url';
import { captureToReports, readCapture } from '@podpath/snapshot/capture';
import type { KubeNamespace, KubeNode, KubePolicy, KubeWorkload } from '@podpath/snapshot/wire';
import { clientOf } from '../support/service.ts';
import { type Benchmark, type Figure, percentile, type Size, scaled } from './benchmark.ts';
import { onStage, type Stage } from './support/stage.ts';

const CAPTURE = fileURLToPath(new URL('../incidents/captures/cilium-real-apps', import.meta.url));
const NAMESPACES = 50;
const PORT = 8080;

const namespaceOf = (index: number): string => `team-${index % NAMESPACES}`;
const nameOf = (index: number): string => `${namespaceOf(index)}/app-${index}`;

function workloadOf(index: number): KubeWorkload {
  return {
    namespace: namespaceOf(index),
    name: `app-${index}`,
    kind: 'Deployment',
    labels: { app: `app-${index}`, tier: `tier-${index % 3}` },
    varyingLabels: ['pod-template-hash'],
    ports: [{ name: 'http', protocol: 'tcp', port: PORT }],
    serviceAccount: 'default',
  };
}

/** Each namespace denies by default. One in twenty of the rest is cluster-wide, and the others open one workload. */
function policyOf(index: number): KubePolicy {
  const name = `policy-${index}`;
  const own = { matchLabels: { app: `app-${index}` } };
  const plain = { group: 'networking.k8s.io', kind: 'NetworkPolicy', namespace: namespaceOf(index), name };
  if (index < NAMESPACES) return { ...plain, spec: { podSelector: {}, policyTypes: ['Ingress', 'Egress'] } };
  if (index % 20 === 0) {
    const egress = [{ toEndpoints: [own], toPorts: [{ ports: [{ port: String(PORT) }] }] }];
    const spec = { endpointSelector: { matchLabels: { tier: `tier-${index % 3}` } }, egress };
    return { group: 'cilium.io', kind: 'CiliumClusterwideNetworkPolicy', name, spec };
  }
  const peers = [
    { podSelector: { matchLabels: { tier: 'tier-0' } } },
    { namespaceSelector: { matchLabels: { group: `group-${index % 5}` } } },
    { ipBlock: { cidr: '203.0.113.0/24' } },
  ];
  const ports = [{ port: 'http' }, { port: 53, protocol: 'UDP' }];
  return { ...plain, spec: { podSelector: own, ingress: [{ from: peers, ports }], egress: [{ to: peers, ports }] } };
}

function nodeOf(index: number): KubeNode {
  const part = `${index >> 8}.${index & 255}`;
  return { name: `worker-${index}`, internalIps: [`172.20.${part}`], externalIps: [], podCidrs: [], versions: {} };
}

async function addCluster(stage: Stage, size: Size): Promise<number> {
  const times = <Item>(length: number, make: (index: number) => Item): Item[] =>
    Array.from({ length }, (_, index) => make(index));
  const workloads = times(scaled(5_000, size, 100), workloadOf);
  const capture = readCapture(CAPTURE);
  const { nodes, namespaces } = capture.cluster;
  Object.assign(capture.cluster, {
    workloads: [...workloads, ...(capture.cluster.workloads as KubeWorkload[])],
    policies: times(scaled(2_000, size, 80), policyOf),
    namespaces: [
      ...(namespaces as KubeNamespace[]),
      ...times(NAMESPACES, (index) => ({ name: namespaceOf(index), labels: { group: `group-${index % 5}` } })),
    ],
    nodes: [...(nodes as KubeNode[]), ...times(scaled(250, size), nodeOf)],
  });
  const { body } = await stage.service.call('POST', '/v1/clusters', { name: 'large' });
  for (const report of captureToReports(capture))
    await clientOf(stage.service.url, body.token)('POST', '/v1/reports', report);
  await stage.evaluated();
  return workloads.length;
}

export const reach: Benchmark = {
  name: 'reach',
  title: 'questions over HTTP about 5,000 workloads, 2,000 policies and 250 nodes; p95 of 100 requests',
  run: (size) =>
    onStage(async (stage): Promise<Figure[]> => {
      const count = await addCluster(stage, size);
      async function timed(
        query: string,
        { status = 200, body = undefined as object | undefined } = {},
      ): Promise<number> {
        const startedAt = performance.now();
        const reply = await stage.service.call(
          body ? 'POST' : 'GET',
          `/v1/clusters/large/reach?port=${PORT}&${query}`,
          body,
        );
        const isRight = reply.status === status && (status !== 200 || reply.body.data[0]?.verdict.endsWith('ed'));
        if (!isRight) throw new Error(`${query} answered ${JSON.stringify(reply.body).slice(0, 500)}`);
        return performance.now() - startedAt;
      }
      async function p95(ask: (turn: number) => Promise<number>): Promise<number> {
        const times: number[] = [];
        for (let turn = 0; turn < (size.isSmoke ? 1 : 100); turn++) times.push(await ask(turn));
        return percentile(times, 95);
      }
      const any = (turn: number, step: number): string => nameOf((1 + turn * step) % count);
      const onePair = (turn: number): Promise<number> => timed(`from=${any(turn, 37)}&to=${any(turn + 1, 101)}`);
      const page = (turn: number): Promise<number> => timed(`to=${any(turn, 37)}`);
      const spec = { podSelector: {}, ingress: [{}], egress: [{}] };
      const open = {
        apiVersion: 'networking.k8s.io/v1',
        kind: 'NetworkPolicy',
        metadata: { namespace: 'team-1', name: 'open' },
        spec,
      };
      const compared = (): Promise<number> => timed('from=team-1&to=team-1', { body: { policies: [open] } });
      const refused = (): Promise<number> => timed('', { status: count ** 2 > 250_000 ? 400 : 200 });

      const limit = { unit: 'ms', target: { atMost: 100 } };
      return [
        { measure: 'The first question, cold', value: await onePair(0), unit: 'ms' },
        { measure: 'One connection, with its remedy', value: await p95(onePair), ...limit },
        { measure: 'A page of 100 senders to one workload', value: await p95(page), ...limit },
        { measure: 'A page of what a proposed policy changes', value: await p95(compared), ...limit },
        { measure: 'Refusing every workload to every workload', value: await p95(refused), ...limit },
      ];
    }),
};
