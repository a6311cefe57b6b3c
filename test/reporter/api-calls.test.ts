// What a real kube-apiserver writes when it cannot reach pods, read by the cluster reporter and judged by the engine.
import { diagnose } from '@podpath/engine';
import { chunkFacts } from '@podpath/snapshot/wire';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { factsOf, LISTED_FACTS } from '../../services/reporter/src/cluster/facts.ts';
import { Mirror } from '../../services/reporter/src/cluster/mirror.ts';
import { RESOURCES } from '../../services/reporter/src/cluster/resources.ts';
import { startControlPlane } from '../lab/cluster/control-plane.ts';
import type { KubeApi } from '../lab/cluster/kube-api.ts';
import { Lab, NEEDS_CLUSTER, Network, ref, waitFor } from '../lab/index.ts';
import { describeWith } from '../support/requirements.ts';

/** Each Service's address meets another fate in the API server's own namespace. */
const FATES = [
  { name: 'dropped', address: '10.96.0.21', failure: 'timeout' },
  { name: 'unrouted', address: '10.96.0.22', failure: 'unreachable' },
  { name: 'closed', address: '10.96.0.23', failure: 'refused' },
];

describeWith(NEEDS_CLUSTER, "the API server's calls to pods", () => {
  const lab = new Lab();
  let kube: KubeApi;

  async function collect() {
    const api = { get: async (path) => (await kube.request('GET', path)) ?? { metadata: {}, items: [] } };
    const mirrors = RESOURCES.map((resource) => new Mirror(api, resource));
    await Promise.all(mirrors.map((mirror) => mirror.load()));
    return factsOf(mirrors, LISTED_FACTS, Date.now());
  }

  async function register({ name, address }) {
    const service = { namespace: 'default', name, port: 443 };
    await kube.apply({
      ...ref('v1', 'Service', name, 'default'),
      spec: { clusterIP: address, ports: [{ name: 'https', port: 443 }] },
    });
    await kube.apply({
      ...ref('discovery.k8s.io/v1', 'EndpointSlice', name, 'default'),
      metadata: { name, namespace: 'default', labels: { 'kubernetes.io/service-name': name } },
      addressType: 'IPv4',
      ports: [{ name: 'https', port: 8443 }],
      endpoints: [{ addresses: ['10.244.1.5'], conditions: { ready: true } }],
    });
    const group = `${name}.example.test`;
    await kube.apply({
      ...ref('apiregistration.k8s.io/v1', 'APIService', `v1.${group}`),
      spec: {
        service,
        group,
        version: 'v1',
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 100,
        versionPriority: 100,
      },
    });
    const hook = {
      name: group,
      clientConfig: { service },
      objectSelector: { matchLabels: { hook: name } },
      // On a busy machine even a refusal can take more than a second.
      timeoutSeconds: name === 'dropped' ? 1 : 20,
    };
    const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] }];
    await kube.apply({
      ...ref('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', name),
      webhooks: [{ ...hook, rules, sideEffects: 'None', admissionReviewVersions: ['v1'] }],
    });
  }

  /** No controller manager runs here, so this records the API server's refusal as a ReplicaSet's controller does on its ninth try. */
  async function recordRefusal({ name }, copy) {
    const attempt = { metadata: { generateName: 'attempt-', labels: { hook: name } } };
    const refusal = await waitFor(`the webhook ${name} to be called`, () =>
      kube.request('POST', '/api/v1/namespaces/default/configmaps', attempt).then(
        () => undefined,
        ({ message }) => JSON.parse(message.slice(message.indexOf('{'))).message,
      ),
    );
    await kube.apply({
      ...ref('v1', 'Event', `${name}.${copy}`, 'default'),
      involvedObject: { kind: 'ReplicaSet', namespace: 'default', name: `web-${copy}` },
      reason: 'FailedCreate',
      message: `Error creating: ${refusal}`,
      count: 9,
      firstTimestamp: new Date(Date.now() - 180_000).toISOString(),
      lastTimestamp: new Date().toISOString(),
    });
  }

  beforeAll(async () => {
    const network = await Network.create(lab, {});
    kube = await startControlPlane(network, { lans: {}, nodes: [] });
    await network.internet.sh(
      'ip address add 10.96.0.21/32 dev lo',
      'iptables -A INPUT -d 10.96.0.21 -j DROP',
      'ip route add unreachable 10.96.0.22/32',
      'ip address add 10.96.0.23/32 dev lo',
    );
    await Promise.all(FATES.map(register));
    await Promise.all(FATES.flatMap((fate) => [recordRefusal(fate, 1), recordRefusal(fate, 2)]));
    await waitFor(
      'every API to be tried',
      async () => (await collect()).apiServices.every(({ failure }) => failure),
      60_000,
    );
  });

  afterAll(() => lab.close());

  it('are told apart by how they failed, with one entry for each', async () => {
    const { apiServices, webhookFailures } = await collect();
    const expected = FATES.map(({ name, failure }) => `${name} ${failure}`).sort();

    for (const calls of [apiServices, webhookFailures]) {
      expect(calls.map(({ service, failure }) => `${service} ${failure}`).sort()).toEqual(expected);
    }
    expect(webhookFailures.map(({ persists }) => persists)).toEqual([true, true, true]);
  });

  it('give one finding, for those that were lost', async () => {
    const cluster = { facts: chunkFacts(await collect()), lastSeenAt: Date.now() };

    const { findings } = diagnose({ at: Date.now(), timeless: true, cluster, nodes: new Map() });

    expect(findings).toMatchObject([
      { rule: 'control-plane-blocked', summary: expect.stringContaining('default/dropped and default/unrouted.') },
    ]);
    expect(findings[0].fix[1].title).toContain('TCP 8443');
  });
});
