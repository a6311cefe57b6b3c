import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE } from '../../testing/index.ts';
import { overlayOf, rewrite } from '../../testing/overlay.ts';

const RULE = 'direct-route-dropped';

describe(RULE, () => {
  it('names the source check, and encapsulation, under host-gw', () => {
    const scenario = capture('host-gw').kubeNode(EVERY_NODE, { provider: 'aws' }).fail(overlayOf('pi-3'));
    expect(scenario.verdicts()).toEqual([`${RULE}: pi-3`]);
    expect(commandsOf(scenario.finding(RULE), 'now')).toContain('--no-source-dest-check');
    expect(commandsOf(scenario.finding(RULE), 'lasting')).toContain('flannel-backend: "vxlan"');
  });

  it('names a node that is not on the link, and not the routes that cannot be made', () => {
    const scenario = rewrite(capture('host-gw'), (json) => json.replaceAll('192.168.100.13', '192.168.200.13'))
      .update('pi-3', 'routes', ({ destination }) => destination === '192.168.100.0/24', {
        destination: '192.168.200.0/24',
      })
      .remove('pi-3', 'routes', ({ destination, gateway }) => gateway && destination.startsWith('10.42.'))
      .remove(['pi-1', 'pi-2'], 'routes', ({ destination }) => destination === '10.42.2.0/24')
      .fail(overlayOf('pi-3'));
    expect(scenario.alarms()).toMatchObject([{ rule: RULE, nodes: ['pi-3'], confidence: 'confirmed' }]);
  });

  it('knows that CrossSubnet sends bare on one subnet', () => {
    const scenario = capture('calico-ipip-ipvs')
      .updateCluster('cniResources', ({ kind }) => kind === 'IPPool', {
        spec: { cidr: '10.233.64.0/18', ipipMode: 'CrossSubnet' },
      })
      .update(EVERY_NODE, 'routes', ({ onlink }) => onlink, { device: 'ens3', onlink: undefined });
    expect(scenario.diagnose().findings).toEqual([]);
    expect(scenario.fail(overlayOf()).verdicts()).toEqual([`${RULE}: os-1, os-2, os-3`]);
    expect(commandsOf(scenario.finding(RULE), 'lasting')).toContain('"ipipMode":"Always"');
  });

  it('names security groups under the AWS VPC CNI', () => {
    const finding = capture('aws-vpc-pasted').fail(overlayOf('ip-10-60-3-41.eu-west-1.compute.internal')).finding(RULE);
    expect(finding?.fix.find(({ purpose }) => purpose === 'now')?.title).toContain('security groups');
  });

  it('does not fire for a tunnel', () => {
    expect(capture('calico-ipip-ipvs-protocol-blocked').finding(RULE)).toBeUndefined();
  });

  it('is only possible without host probes, and silent without the routes too', () => {
    const scenario = capture('host-gw').fail(overlayOf('pi-3')).withoutProbes({ kind: 'host' });
    expect(scenario.finding(RULE)?.confidence).toBe('possible');
    expect(scenario.drop(EVERY_NODE, 'routes').verdicts()).toEqual(['unexplained-loss: pi-3']);
  });
});
