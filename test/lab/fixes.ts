// Follows a finding's fix as the engineer on call would.
import type { Finding, FixStep } from '@podpath/engine';
import { program } from '../support/requirements.ts';
import type { Cluster } from './cluster/cluster.ts';
import { KUBECONFIG } from './cluster/control-plane.ts';
import type { LabNode } from './cluster/node.ts';
import { runConfined } from './sandbox/confined.ts';
import { LAB_PATH, type Namespace, SCRATCH } from './sandbox/namespace.ts';
import { writeFile } from './sandbox/shell.ts';

const STAND_INS = `${SCRATCH}/bin`;
const REQUESTS = `${SCRATCH}/requests`;

/** A lab node has no init system, so these note what was asked, and the lab does it when the step has ended. */
function standIns(): Record<string, string> {
  const note = `echo "\${0##*/} $*" >> ${REQUESTS}`;
  return {
    ...Object.fromEntries(['systemctl', 'modprobe', 'udevadm', 'networkctl', 'reboot'].map((name) => [name, note])),
    sudo: 'exec "$@"',
    // Nothing rolls out until the step has ended either.
    kubectl: `case " $* " in *" rollout status "*|*" wait "*) exit 0 ;; esac; exec ${program('kubectl')} "$@"`,
  };
}

/** Returns what the commands asked of the programs that are stood in for. */
async function runCommands(shell: Namespace, commands: string[]): Promise<string> {
  const scripts = Object.entries(standIns()).map(([name, body]) =>
    writeFile(`${STAND_INS}/${name}`, `#!/bin/sh\n${body}`),
  );
  await shell.sh(...scripts, `chmod +x ${STAND_INS}/*`, `: > ${REQUESTS}`);
  const script = commands.join('\n');
  const { code, stderr } = await runConfined(shell, script, { env: { KUBECONFIG, PATH: `${STAND_INS}:${LAB_PATH}` } });
  if (code !== 0) throw new Error(`The fix failed in ${shell.name}:\n${script}\n${stderr}`);
  return shell.read(REQUESTS);
}

/** What `systemctl restart k3s` does to a node's network. */
export async function restartK3s(cluster: Cluster, node: LabNode): Promise<void> {
  await cluster.prepareHost(node);
  if (cluster.apiServer?.node === node) await cluster.apiServer.restart();
  const embedded = cluster.workloads.podsOn(node).filter((pod) => pod.workload.embedded);
  for (const pod of embedded) await cluster.workloads.restart(pod);
}

async function runOnNode(cluster: Cluster, node: LabNode, commands: string[]): Promise<void> {
  const requests = await runCommands(node.host, commands);
  await cluster.apiServer?.followManifest();
  const k3sUnit = node.index === 0 ? 'k3s' : 'k3s-agent';
  if (new RegExp(`^systemctl (re)?start .*\\b${k3sUnit}( |$)`, 'm').test(requests)) await restartK3s(cluster, node);
  if (/^(reboot|systemctl reboot)/m.test(requests)) await cluster.reboot(node.name);
}

export async function runStep(cluster: Cluster, step: FixStep): Promise<void> {
  if (step.runOn === 'kubectl') await runCommands(cluster.network.internet, step.commands);
  for (const name of step.runOn === 'nodes' ? (step.nodes ?? []) : []) {
    await runOnNode(cluster, cluster.node(name), step.commands);
  }
  await cluster.workloads.reconcile();
}

/** Runs the steps that restore traffic, but no alternative. `elsewhere` stands in for one in a cloud console or a machine room. */
export async function applyFix(cluster: Cluster, finding: Finding, elsewhere?: () => Promise<unknown>): Promise<void> {
  const alternatives = new Set(finding.fix.filter((step) => step.alternative).map((step) => step.title));
  const steps = finding.fix.filter((step) => step.purpose === 'now' && !alternatives.has(step.title));
  if (steps.length === 0) throw new Error(`${finding.rule} gives no step that restores traffic`);
  for (const step of steps) {
    if (step.runOn !== 'elsewhere') await runStep(cluster, step);
    else if (elsewhere) await elsewhere();
    else throw new Error(`The lab cannot follow this step: ${step.title}`);
  }
}
