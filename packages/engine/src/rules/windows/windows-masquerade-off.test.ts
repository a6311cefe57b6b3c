import { describe, expect, it } from 'vitest';
import { capture, textOf } from '../../testing/index.ts';

const ID = 'windows-masquerade-off';
const off = () => capture('windows-ip-masq-off');

describe(ID, () => {
  it('wins over an old kube-proxy, which goes in its evidence', () => {
    expect(off().verdicts()).toEqual(['windows-masquerade-off: win-1']);
    expect(textOf(off().finding(ID))).toContain('v1.18.2');
  });

  it("reads flanneld's flags where subnet.env is missing", () => {
    const cluster = off()
      .drop('win-1', 'subnetEnv')
      .updateCluster('pods', ({ name }) => name.includes('flannel-ds-windows'), {
        containers: [{ name: 'flannel', args: ['--kube-subnet-mgr'] }],
      });

    expect(cluster.verdicts()).toEqual(['windows-masquerade-off: win-1']);
  });

  it('spares the setting while pods reach services', () => {
    expect(
      off()
        .pass({ kind: ['service', 'dns'] })
        .verdicts(),
    ).toEqual([]);
  });

  it('says nothing without subnet.env or flags', () => {
    expect(off().drop('win-1', 'subnetEnv').finding(ID)).toBeUndefined();
  });
});
