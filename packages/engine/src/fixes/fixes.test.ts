import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { cniOf, restartAgent } from '../cni/index.ts';
import { CAPTURE_NAMES, capture, EVERY_NODE } from '../testing/index.ts';
import { rewrite } from '../testing/overlay.ts';
import { MOST_STEPS, onNodes, powershell, rancherSetting, sh } from './index.ts';

const HOSTILE = '--all $(echo x) `echo y`; \'a\' "b"';
const TEXT = { purpose: 'now' as const, title: 'Do it', disruption: 'None.' };

describe('quoting', () => {
  it('hands any text to a real shell as one word', () => {
    const words = fc.sample(fc.string({ unit: 'binary-ascii' }), 300).map((word) => word.replaceAll('\0', ''));
    const printed = execFileSync('sh', ['-c', sh`printf '%s\\0' ${[HOSTILE, ...words]}`], { encoding: 'utf8' });
    expect(printed.split('\0').slice(0, -1)).toEqual([HOSTILE, ...words]);
  });

  it("doubles PowerShell's quotes, typographic ones too", () => {
    expect(powershell`Get-Item ${"a'b’c"}`).toBe("Get-Item 'a''b’’c'");
  });

  it('keeps a node name from becoming a command or an option', () => {
    const scenario = rewrite(capture('multicloud'), (json) => json.replaceAll('"vps-001"', JSON.stringify(HOSTILE)));
    const [command] = scenario.finding('endpoint-unreachable')?.fix[0]?.commands ?? [];
    const printed = execFileSync('sh', ['-c', `kubectl() { printf '%s\\n' "$2"; }; ${command}`], { encoding: 'utf8' });
    expect(printed).toBe(`node/${HOSTILE}\n`);
  });

  it("gives every capture's findings commands that a shell can parse", () => {
    const steps = CAPTURE_NAMES.filter((name) => !name.startsWith('windows')).flatMap((name) =>
      capture(name)
        .alarms()
        .flatMap(({ fix }) => fix),
    );
    const input = steps.flatMap((step) => [...step.commands, ...(step.undo ?? [])]).join('\n');
    expect(input).not.toContain('undefined');
    expect(() => execFileSync('sh', ['-n'], { input })).not.toThrow();
  });
});

describe('steps', () => {
  it('joins nodes that need the same commands', () => {
    const work = [
      { node: 'c', commands: ['x'] },
      { node: 'b', commands: ['y'] },
      { node: 'a', commands: ['x'] },
    ];
    expect(onNodes(TEXT, work).map(({ nodes }) => nodes)).toEqual([['a', 'c'], ['b']]);
  });

  it('stays short in a large cluster, and says what is left', () => {
    const steps = onNodes(
      TEXT,
      Array.from({ length: 500 }, (_, index) => ({ node: `n${index}`, commands: [`x ${index}`] })),
    );
    expect(steps).toHaveLength(MOST_STEPS);
    expect(steps.at(-1)?.title).toContain(`${500 - MOST_STEPS} more nodes`);
  });

  it('restarts k3s by role, and a DaemonSet by its pod or its label', () => {
    const commands = (view: Parameters<typeof restartAgent>[0], nodes: string[]) =>
      restartAgent(view, nodes).flatMap((step) => step.commands);
    expect(commands(capture('host-gw').view(), ['pi-1', 'pi-2'])).toEqual([
      'systemctl restart k3s',
      'systemctl restart k3s-agent',
    ]);
    expect(commands(capture('calico-vxlan').view(), ['node1'])[0]).toMatch(/delete pod\/calico-node-/);
    expect(commands(capture('calico-vxlan').dropFromCluster('pods').view(), ['node1'])[0]).toContain(
      '--selector=k8s-app=calico-node --field-selector=spec.nodeName=node1',
    );
  });

  it('writes a drop-in only for a k3s that reads them', () => {
    const stepIn = (name: string, node: string) =>
      rancherSetting(capture(name).view(), TEXT, 'flannel-iface', [{ node, value: 'eth1' }])[0];
    expect(stepIn('host-gw', 'pi-2')?.commands.join()).toContain(
      '/etc/rancher/k3s/config.yaml.d/90-flannel-iface.yaml',
    );
    expect(stepIn('multicloud', 'vps-001')?.title).toContain('--flannel-iface=eth1 in k3s-agent.service');
  });

  it("uses RKE2's paths and units", () => {
    const view = capture('host-gw')
      .kubeNode(EVERY_NODE, { versions: { kubelet: 'v1.31.4+rke2r1' } })
      .view();
    expect(rancherSetting(view, TEXT, 'node-ip', [{ node: 'pi-1', value: '10.0.0.1' }])[0]?.commands.join()).toMatch(
      /rancher\/rke2.*restart rke2-server/,
    );
  });

  it("sets the add-on's values on EKS", () => {
    const [step] = cniOf(capture('aws-vpc-pasted').view()).fixes.keepMtu(TEXT, { underlay: 1500, pods: 1500 });
    expect(step?.commands.at(-1)).toContain(`* {"env":{"AWS_VPC_ENI_MTU":"1500","POD_MTU":"1500"}}`);
  });
});
