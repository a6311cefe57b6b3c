import { describe, expect, it } from 'vitest';
import { capture, commandsOf, cutOff, EVERY_NODE, textOf, withCorefile, withPodStatus } from '../../testing/index.ts';

const ID = 'dns-down';
const mute = () => capture('host-gw').fail({ kind: 'dns' });
const withoutOutsideNames = () => capture('host-gw').probe(EVERY_NODE, 'dns-upstream', 'fail');

describe(ID, () => {
  it('blames the node of a crashing CoreDNS', () => {
    expect(withPodStatus(mute(), 'coredns', 'CrashLoopBackOff').alarms()).toMatchObject([
      { rule: ID, nodes: ['pi-1'], confidence: 'confirmed' },
    ]);
  });

  it.each([
    ['crashes', () => withPodStatus(mute(), 'coredns', 'CrashLoopBackOff')],
    ['runs', mute],
  ])('names no pod on a settling node, where CoreDNS %s', (_, cluster) => {
    const { name } = cluster().cluster.pods.find((pod) => pod.name.startsWith('coredns'));
    const finding = cluster().settling('pi-1').finding(ID);

    expect(textOf(cluster().finding(ID))).toContain(name);
    expect(finding.nodes).toEqual([]);
    expect(textOf(finding)).not.toContain(name);
  });

  it('suspects a public search domain, only of a look-up that a person made', () => {
    const searching = (domain) =>
      withoutOutsideNames().set(EVERY_NODE, 'resolver', [{ nameservers: ['192.0.2.53'], search: [domain] }]);

    expect(searching('example.org').alarms()).toMatchObject([{ rule: ID, confidence: 'possible' }]);
    expect(textOf(searching('example.org').finding(ID))).toContain('nslookup kubernetes.io.example.org.');
    expect(searching('eu-west-1.compute.internal').verdicts()).toEqual([]);
    expect(searching('example.org').withoutProbes({ kind: 'egress' }).verdicts()).toEqual([]);
    expect(textOf(searching('example.org').live().finding(ID))).not.toContain('search domain');
  });

  it("blames a node's own cache", () => {
    const cluster = capture('host-gw')
      .withoutProbes({ kind: 'dns' })
      .probe('pi-2', 'dns', 'fail', { address: '169.254.25.10' });

    expect(cluster.verdicts()).toEqual(['dns-down: pi-2']);
  });

  it('fires for outside names that used to resolve, or that the Corefile does not forward', () => {
    expect(withoutOutsideNames().live().verdicts()).toEqual(['dns-down: pi-1']);
    expect(withCorefile(withoutOutsideNames()).verdicts()).toEqual(['dns-down: pi-1']);
  });

  it('spares outside names that may never have resolved, and DNS behind a broken path', () => {
    expect(withCorefile(withoutOutsideNames(), 'forward . /etc/resolv.conf').verdicts()).toEqual([]);
    expect(cutOff(capture('host-gw'), 'pi-2').finding(ID)).toBeUndefined();
  });

  it('is only likely without the Kubernetes objects', () => {
    expect(mute().dropFromCluster().alarms()).toMatchObject([{ rule: ID, confidence: 'likely' }]);
  });

  it('fires for outside names that the Corefile sends to its own resolver, while pods reach the outside', () => {
    const cluster = withCorefile(withoutOutsideNames(), 'forward . 192.0.2.53');

    expect(cluster.alarms()).toMatchObject([{ rule: ID, confidence: 'likely' }]);
    expect(cluster.fail({ kind: 'egress' }).verdicts()).toEqual([]);
  });

  it('takes the queries of a node that has lost only some other peer', () => {
    const cluster = withPodStatus(capture('security-group-blocks-vxlan').fail({ kind: 'dns' }), 'coredns', 'Error');

    expect(cluster.verdicts()).toEqual(['tunnel-blocked: agent-b', 'dns-down: srv']);
  });
});

describe(`${ID}, for one of several DNS pods`, () => {
  const oneDead = () => capture('one-dns-pod-dead-edited');

  it('names the pod, and does not say that names fail', () => {
    expect(oneDead().alarms()).toMatchObject([
      { rule: ID, nodes: ['node2'], severity: 'warning', confidence: 'likely' },
    ]);
    expect(oneDead().finding(ID).summary).toContain('kube-system/coredns-dead1');
    expect(textOf(oneDead().finding(ID))).not.toMatch(/not resolve|Look-ups of a cluster name fail/);
  });

  it('names only the nodes whose look-ups failed', () => {
    const { summary, confidence } = oneDead().fail({ kind: 'dns', from: 'node1' }).finding(ID);

    expect([summary, confidence]).toEqual(['Cluster names do not resolve on node1.', 'likely']);
  });

  it('says nothing of look-ups or of the way there that no probe tried', () => {
    const cluster = oneDead().withoutProbes({ kind: ['dns', 'pod'] });

    expect(textOf(cluster.finding(ID)?.evidence)).not.toMatch(/passed|reach pods/);
    expect(textOf(oneDead().finding(ID)?.evidence)).toMatch(/passed.*reach pods/);
  });

  it('scales up only a Deployment that is at zero, and back', () => {
    const cluster = mute()
      .removeFromCluster('pods', ({ name }) => name.startsWith('coredns'))
      .updateCluster('endpointSlices', ({ service }) => service === 'kube-dns', { endpoints: [] });

    expect(commandsOf(cluster.finding(ID), 'now')).toContain('--current-replicas=0');
    expect(cluster.finding(ID).fix.at(-1).undo.join()).toContain('--replicas=0');
  });
});
