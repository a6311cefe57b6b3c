// The five founding incidents, each as its reporter might have pasted it. The pastes were written for this test, from the
// facts of the captures.
import { join } from 'node:path';
import { diagnoseByHand } from '@podpath/engine';
import { stateOfCapture } from '@podpath/snapshot/capture';
import { doubtsIn, readInput } from '@podpath/snapshot/input';
import { expect, it } from 'vitest';

async function diagnoseInput(source, symptoms = []) {
  const { capture, account } = await readInput([source], { symptoms });
  return diagnoseByHand(stateOfCapture(capture, Date.now()), doubtsIn(account));
}

const at = (path) => ({ path: join(import.meta.dirname, path) });
const typed = (...lines) => ({ name: 'paste', bytes: Buffer.from(lines.join('\n')) });
const causesOf = ({ findings }) =>
  findings.filter(({ severity }) => severity !== 'info').map(({ rule, nodes }) => `${rule}: ${nodes}`);

it.each([
  ['multicloud.md', 'multicloud-pasted'],
  ['server-behind-nat.txt', 'server-behind-nat-pasted'],
  ['vxlan-over-wireguard.txt', 'vxlan-over-wireguard-pasted'],
  ['calico-vxlan.md', 'calico-vxlan-pasted'],
  ['windows.txt', 'windows-old-kube-proxy'],
])('%s gives the cause of the capture %s', async (paste, folder) => {
  const expected = causesOf(await diagnoseInput(at(`captures/${folder}`)));

  expect(expected).toHaveLength(1);
  expect(causesOf(await diagnoseInput(at(`pastes/${paste}`)))).toEqual(expected);
});

it('takes a symptom in place of probes.csv, and says what would settle the cause', async () => {
  const diagnosis = await diagnoseInput(at('captures/server-behind-nat-pasted/cluster/nodes.txt'), [
    'pod:worker:master',
  ]);

  expect(causesOf(diagnosis)).toEqual(['endpoint-unreachable: master']);
  expect(diagnosis.toSettle).toContainEqual({
    runOn: 'nodes',
    nodes: ['master', 'worker'],
    commands: expect.arrayContaining(['ip -d addr', 'iptables-save']),
  });
});

it('does not call a cluster healthy beside a failure that it could not place', async () => {
  const healthy = at('captures/host-gw');
  const stray = typed('$ kubectl exec web -- curl -m 3 10.9.9.9', 'curl: (28) Connection timed out after 3001 ms');
  const { capture, account } = await readInput([healthy, stray]);

  expect(await diagnoseInput(healthy)).toMatchObject({ status: 'healthy', toSettle: [] });
  expect(diagnoseByHand(stateOfCapture(capture, 0), doubtsIn(account)).status).toBe('unknown');
});

it('takes no pod for absent from a list that went through grep', async () => {
  const paste = (filter) =>
    typed(
      '$ kubectl get nodes',
      'NAME STATUS ROLES AGE VERSION',
      'a Ready <none> 2d v1.31.4',
      'b Ready <none> 2d v1.31.4',
      `$ kubectl get pods -A -o wide ${filter}`,
      'NAMESPACE NAME READY STATUS RESTARTS AGE IP NODE',
      'kube-flannel kube-flannel-ds-7hq4d 1/1 Running 0 2d 10.0.0.1 a',
    );

  expect(causesOf(await diagnoseInput(paste(''), ['pod:a:b']))).toContain('cni-agent-down: b');
  expect(causesOf(await diagnoseInput(paste('| head -2'), ['pod:a:b']))).not.toContain('cni-agent-down: b');
});
