// Follows a finding's fix as the engineer on call would.
import type { Finding, FixStep } from '@podpath/engine';
import { program } from '../support/requirements.ts';
import type { AnyCluster } from './cluster/any-cluster.ts';
import { KUBECONFIG } from './cluster/control-plane.ts';
import { INIT_PROGRAMS } from './cluster/init-system.ts';
import { runConfined } from './sandbox/confined.ts';
import { LAB_PATH, type Namespace, SCRATCH } from './sandbox/namespace.ts';
import { writeFile } from './sandbox/shell.ts';

const STAND_INS = `${SCRATCH}/bin`;
const REQUESTS = `${SCRATCH}/requests`;

function standIns({ hasControllers }: AnyCluster): Record<string, string> {
  const note = `echo "\${0##*/} $*" >> ${REQUESTS}`;
  const skipWaiting = `case " $* " in *" rollout status "*|*" wait "*) exit 0 ;; esac; exec ${program('kubectl')} "$@"`;
  return {
    ...Object.fromEntries(INIT_PROGRAMS.map((name) => [name, note])),
    sudo: 'exec "$@"',
    // Without controllers, nothing rolls out until the step has ended, so waiting for it would never end.
    ...(!hasControllers && { kubectl: skipWaiting }),
  };
}

/** Returns what the commands asked of the programs that are stood in for. */
async function runCommands(cluster: AnyCluster, shell: Namespace, commands: string[]): Promise<string> {
  const scripts = Object.entries(standIns(cluster)).map(([name, body]) =>
    writeFile(`${STAND_INS}/${name}`, `#!/bin/sh\n${body}`),
  );
  await shell.sh(...scripts, `chmod +x ${STAND_INS}/*`, `: > ${REQUESTS}`);
  const script = commands.join('\n');
  const env = { KUBECONFIG, PATH: `${STAND_INS}:${LAB_PATH}` };
  const { code, stderr } = await runConfined(shell, script, { env, limitMs: cluster.patienceMs });
  if (code !== 0) throw new Error(`The fix failed in ${shell.name}:\n${script}\n${stderr}`);
  return shell.read(REQUESTS);
}

export async function runStep(cluster: AnyCluster, step: FixStep): Promise<void> {
  if (step.runOn === 'kubectl') await runCommands(cluster, cluster.network.internet, step.commands);
  for (const name of step.runOn === 'nodes' ? (step.nodes ?? []) : []) {
    const node = cluster.node(name);
    await cluster.afterCommandsOn(node, await runCommands(cluster, node.host, step.commands));
  }
  await cluster.afterFixStep();
}

/** Runs the steps that restore traffic, but no alternative. `elsewhere` stands in for one in a cloud console or a machine room. */
export async function applyFix(
  cluster: AnyCluster,
  finding: Finding,
  elsewhere?: () => Promise<unknown>,
): Promise<void> {
  const alternatives = new Set(finding.fix.filter((step) => step.alternative).map((step) => step.title));
  const steps = finding.fix.filter((step) => step.purpose === 'now' && !alternatives.has(step.title));
  if (steps.length === 0) throw new Error(`${finding.rule} gives no step that restores traffic`);
  for (const step of steps) {
    if (step.runOn !== 'elsewhere') await runStep(cluster, step);
    else if (elsewhere) await elsewhere();
    else throw new Error(`The lab cannot follow this step: ${step.title}`);
  }
}
