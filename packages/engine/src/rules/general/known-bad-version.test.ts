import { PROBE_KINDS } from '@podpath/snapshot/wire';
import semver from 'semver';
import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf } from '../../testing/index.ts';
import { RULES } from '../graph.ts';
import { KNOWN_BAD_VERSIONS } from './versions.ts';

const ID = 'known-bad-version';

const onKernel = (kernel) => capture('host-gw').kubeNode('pi-2', { versions: { kernel } });

describe(ID, () => {
  it("is only possible for a version that was inferred from the kubelet's", () => {
    expect(capture('windows-old-kube-proxy').alarms()).toMatchObject([{ rule: ID, confidence: 'possible' }]);
  });

  it.each(['6.6.58-1-lts', '6.8.0-56-generic'])('is info for %s while nothing fails', (kernel) => {
    expect(onKernel(kernel).finding(ID)).toMatchObject({ severity: 'info', nodes: ['pi-2'] });
  });

  it.each(['6.6.59', '6.8.0-560-generic', '5.15.0-126-generic'])('spares %s', (kernel) => {
    expect(onKernel(kernel).finding(ID)).toBeUndefined();
  });

  it('goes in the evidence of the rule that sees the fault', () => {
    const cluster = capture('kube-proxy-crashed').kubeNode('w2', { versions: { kernel: '6.11.4' } });

    expect(cluster.verdicts()).toEqual(['kube-proxy-down: w2']);
    expect(textOf(cluster.finding('kube-proxy-down'))).toContain('6.11.6');
  });

  it('makes the good version the first lasting step of the rule that sees the fault', () => {
    const { fix } = capture('calico-deletes-neighbour-edited').finding('peer-entry-missing');

    expect(fix.find(({ purpose }) => purpose === 'lasting').title).toContain('3.28.3');
  });

  it('does not also list a version as harmless that an alarm cites', () => {
    expect(capture('calico-deletes-neighbour-edited').finding('known-bad-version')).toBeUndefined();
  });

  it('keeps out of another fault that the same rule finds', () => {
    const cluster = capture('calico-deletes-neighbour-edited')
      .set('node1', 'neighbours', capture('calico-vxlan').entries('node1', 'neighbours'))
      .remove('node1', 'routes', ({ device, gateway }) => device === 'vxlan.calico' && gateway);

    expect(cluster.finding('peer-entry-missing')).toBeDefined();
    expect(textOf(cluster.finding('peer-entry-missing'))).not.toContain('3.28.3');
  });

  it("gives Cilium's setting for a resolver on the node, in a capture and live", () => {
    const talos = () => capture('cilium-talos-host-dns-edited');

    for (const cluster of [talos(), talos().live()]) {
      expect(cluster.alarms()).toHaveLength(1);
      expect(commandsOf(cluster.alarms()[0], 'lasting')).toContain('bpf.hostLegacyRouting=true');
    }
  });

  it.each([
    ['legacy host routing', { 'enable-host-legacy-routing': 'true' }, 'Talos (v1.9.0)'],
    ['iptables masquerading', { 'enable-bpf-masquerade': 'false' }, 'Talos (v1.9.0)'],
    ['a Talos without host DNS', {}, 'Talos (v1.7.6)'],
    ['another system', {}, 'Ubuntu 24.04'],
  ])('spares that Cilium with %s', (_, data, os) => {
    const cluster = capture('cilium-talos-host-dns-edited')
      .kubeNode(EVERY_NODE, { versions: { os } })
      .editCluster('configMaps', (maps) => maps.map((map) => ({ ...map, data: { ...map.data, ...data } })));

    expect(textOf(cluster.diagnose().findings)).not.toContain('hostLegacyRouting');
  });

  it("names Calico's ipset only on a new kernel", () => {
    const crashing = () => capture('calico-ipset-revision-edited');
    const older = crashing().kubeNode(EVERY_NODE, { versions: { kernel: '6.1.0' } });

    expect(textOf(crashing().finding('cni-agent-down'))).toContain('issues/8372');
    expect(textOf(older.diagnose().findings)).not.toContain('issues/8372');
  });

  it('says nothing without the versions', () => {
    expect(capture('windows-old-kube-proxy').dropFromCluster('nodes').finding(ID)).toBeUndefined();
  });

  it.each(KNOWN_BAD_VERSIONS)('has a sound entry for $name', ({ versions, pattern, fails, showsAs, sources }) => {
    expect(pattern ? new RegExp(pattern) : semver.validRange(versions)).toBeTruthy();
    expect(PROBE_KINDS).toEqual(expect.arrayContaining(fails));
    expect(RULES.map(({ id }) => id)).toEqual(expect.arrayContaining(showsAs));
    expect(sources[0]).toMatch(/^https:/);
  });
});
