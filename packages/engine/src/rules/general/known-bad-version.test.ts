import { PROBE_KINDS } from '@podpath/snapshot/wire';
import semver from 'semver';
import { describe, expect, it } from 'vitest';
import { capture, textOf } from '../../testing/index.ts';
import { RULES } from '../index.ts';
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
