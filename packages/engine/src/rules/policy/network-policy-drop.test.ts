import { describe, expect, it } from 'vitest';
import { CAPTURE_NAMES, capture, commandsOf, textOf } from '../../testing/index.ts';
import { policyVerdictOn } from './probe-verdicts.ts';

const RULE = 'network-policy-drop';
const DNS = { kind: ['dns', 'dns-direct', 'dns-upstream'] } as const;
const policy = (namespace, name, spec) => ({
  group: 'networking.k8s.io',
  kind: 'NetworkPolicy',
  namespace,
  name,
  spec,
});
const closed = (namespace, type) => policy(namespace, 'closed', { podSelector: {}, policyTypes: [type] });
const clusterWide = (spec) => ({ group: 'cilium.io', kind: 'CiliumClusterwideNetworkPolicy', name: 'wide', spec });
const under = (...policies) => capture('cilium-real-apps').addToCluster('policies', ...policies);
const withoutOwnPolicy = (cluster) => cluster.removeFromCluster('policies', ({ name }) => name === 'podpath-probe');
const keptOutOfDns = () => under(closed('kube-system', 'Ingress')).fail(DNS);

it('calls no probe denied that passed in a capture, unless a service may have sent it elsewhere', () => {
  const views = CAPTURE_NAMES.filter((name) => name.includes('-real')).map((name) => capture(name).view());
  const verdicts = views.flatMap((view) =>
    view.nodes
      .flatMap(({ name }) => view.probes.from(name))
      .filter(({ ok, kind }) => ok && !['service', 'nodeport'].includes(kind))
      .map((probe) => policyVerdictOn(view, probe).verdict),
  );
  expect(verdicts.length).toBeGreaterThan(300);
  expect([...new Set(verdicts)]).toEqual(['allowed']);
});

describe(RULE, () => {
  it('is critical when applications lose DNS, and admits all of them', () => {
    const [finding, ...others] = keptOutOfDns().alarms();
    expect({ finding, others }).toMatchObject({
      finding: { rule: RULE, severity: 'critical', confidence: 'confirmed' },
      others: [],
    });
    expect(textOf(finding)).toContain('The same holds for dev/api');
    expect(commandsOf(finding)).toContain('"from":[{"namespaceSelector":{}}]');
  });

  it('is a warning when only the probes lose DNS, and admits only those', () => {
    const cluster = withoutOwnPolicy(
      under(
        policy('podpath', 'tcp-only', {
          podSelector: {},
          policyTypes: ['Egress'],
          egress: [{ ports: [{ protocol: 'TCP' }] }],
        }),
      ),
    );
    const finding = cluster
      .fail(DNS)
      .withoutProbes({ kind: ['pod-udp', 'pod-large', 'pod-icmp'] })
      .finding(RULE);
    expect(finding).toMatchObject({
      severity: 'warning',
      summary: 'NetworkPolicy podpath/tcp-only denies UDP 53 to kube-system/coredns.',
    });
    expect(commandsOf(finding)).toContain('app.kubernetes.io/name: podpath-probe');
  });

  it("finds the DNS pods' own way out denied", () => {
    const cluster = under(closed('kube-system', 'Egress')).fail({ kind: 'dns-upstream' });
    expect(cluster.alarms()).toMatchObject([
      { rule: RULE, severity: 'critical', summary: expect.stringContaining('UDP 53 to 198.19.0.2') },
    ]);
  });

  it("finds the egress probe denied, on the port that the chart's policy opens", () => {
    const cluster = under(
      clusterWide({
        endpointSelector: {},
        egressDeny: [{ toEntities: ['world'], toPorts: [{ ports: [{ port: '8787' }] }] }],
        enableDefaultDeny: { egress: false },
      }),
    );
    expect(cluster.fail({ kind: 'egress' }).alarms()).toMatchObject([{ rule: RULE, confidence: 'confirmed' }]);
  });

  it('reads a live cluster, in which only endpoints and the probe pods have addresses', () => {
    const live = keptOutOfDns()
      .removeFromCluster('pods', ({ containers }) => !containers)
      .live();
    expect(live.verdicts()).toEqual([RULE]);
  });

  it('is quiet about a policy that denies what nobody probes', () => {
    expect(under(closed('shop', 'Ingress')).verdicts()).toEqual([]);
  });

  it('is quiet where nothing enforces the policy, or most probes get past it', () => {
    const unenforced = keptOutOfDns().editCluster('configMaps', (maps) =>
      maps.map((map) =>
        map.name === 'cilium-config' ? { ...map, data: { ...map.data, 'enable-policy': 'never' } } : map,
      ),
    );
    expect(unenforced.finding(RULE)).toBeUndefined();
    const leaky = under(closed('kube-system', 'Ingress')).fail({ kind: 'dns-direct', from: 'node-1', to: 'node-2' });
    expect(leaky.finding(RULE)).toBeUndefined();
  });

  it('does not hide a DNS outage behind denied probes', () => {
    expect(
      capture('cilium-real-probes-denied')
        .fail(DNS)
        .alarms()
        .map(({ rule }) => rule),
    ).toEqual(['dns-down', RULE]);
  });
});

describe('every other rule', () => {
  it('cites no path that a policy denies', () => {
    const cluster = capture('cilium-real-stale-ipcache')
      .addToCluster('policies', closed('kube-system', 'Ingress'))
      .fail(DNS);
    expect(cluster.alarms().map(({ rule, impact }) => [rule, impact.failingPaths])).toEqual([
      [RULE, 12],
      ['peer-entry-missing', 9],
    ]);
  });

  it.each(['cilium-real-dns-denied', 'cilium-real-probes-denied'])(
    'confirms nothing in %s without its policies',
    (name) => {
      const { findings, notChecked } = capture(name).dropFromCluster('policies').diagnose();
      expect(findings.filter(({ confidence }) => confidence === 'confirmed')).toEqual([]);
      expect(textOf(findings[0])).toContain('Policy denied');
      expect(notChecked.map(({ what }) => what)).toContain('policies');
    },
  );

  it("confirms by pods' probes only once policies are ruled out", () => {
    const confidenceOf = (cluster) => cluster.finding('checksum-offload').confidence;
    expect(confidenceOf(capture('calico-vxlan-offload'))).toBe('likely');
    expect(confidenceOf(capture('calico-vxlan-offload').addToCluster('policies'))).toBe('confirmed');
  });
});
