import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE } from '../testing/index.ts';
import { secondsUntilOpen } from '../testing/unchanging.ts';

/** A second ago every DNS pod stopped answering at its own address. The cluster reporter last spoke before that. */
const unanswered = () =>
  capture('kubelets-flannel')
    .fail({ kind: 'dns-direct' })
    .unchangedFor(EVERY_NODE, 'probes', 1000)
    .clusterSilentFor(5000);

describe('DNS pods that stop answering', () => {
  it('wait while names resolve, since a drain may have evicted them with the cluster reporter', () => {
    expect(secondsUntilOpen(unanswered(), 'dns-down', { isClusterSilent: true })).toBeGreaterThan(100);
  });

  it('open an incident once the cluster reporter says that they are still the DNS pods', () => {
    expect(secondsUntilOpen(unanswered(), 'dns-down')).toBeLessThan(10);
  });

  it('open one at once if names do not resolve either', () => {
    const mute = unanswered().fail({ kind: 'dns' });
    expect(secondsUntilOpen(mute, 'dns-down', { isClusterSilent: true })).toBeLessThan(10);
  });
});
