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
/** The engineer's working folder. A step may save a file there for its undo. */
const WORKING_FOLDER = `${SCRATCH}/work`;

function standIns({ hasControllers }: AnyCluster): Record<string, string> {
  const note = `echo "\${0##*/} $*" >> ${REQUESTS}`;
  const skipWaiting = `case " $* " in *" rollout status "*|*" wait "*) exit 0 ;; esac; exec ${program('kubectl')} "$@"`;
  return {
    ...Object.fromEntries(INIT_PROGRAMS.map((name) => [name, note])),
    sudo: 'exec "$@"',
    // Its log is under `/var/log`, which a fix cannot write to.
    'update-alternatives': 'exec /usr/bin/update-alternatives --log /dev/null "$@"',
    // Without controllers, nothing rolls out until the step has ended, so waiting for it would never end.
    ...(!hasControllers && { kubectl: skipWaiting }),
  };
}

/** Returns what the commands asked of the programs that are stood in for. */
async function runCommands(cluster: AnyCluster, shell: Namespace, commands: string[]): Promise<string> {
  const scripts = Object.entries(standIns(cluster)).map(([name, body]) =>
    writeFile(`${STAND_INS}/${name}`, `#!/bin/sh\n${body}`),
  );
  await shell.sh(...scripts, `chmod +x ${STAND_INS}/*`, `: > ${REQUESTS}`, `mkdir -p ${WORKING_FOLDER}`);
  const script = [`cd ${WORKING_FOLDER}`, ...commands].join('\n');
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

/** Runs the undo of each step that has one, the last step first. */
export async function undoSteps(cluster: AnyCluster, steps: FixStep[]): Promise<void> {
  for (const step of steps.toReversed()) if (step.undo) await runStep(cluster, { ...step, commands: step.undo });
}

/** A finding's steps with this purpose, without the alternatives. Steps with one title count as one. */
export function stepsFor({ fix }: Finding, purpose: FixStep['purpose']): FixStep[] {
  const alternatives = new Set(fix.filter((step) => step.alternative).map((step) => step.title));
  return fix.filter((step) => step.purpose === purpose && !alternatives.has(step.title));
}

/** Runs the steps that restore traffic. `elsewhere` stands in for one in a cloud console or a machine room. */
export async function applyFix(
  cluster: AnyCluster,
  finding: Finding,
  elsewhere?: () => Promise<unknown>,
): Promise<void> {
  const steps = stepsFor(finding, 'now');
  if (steps.length === 0) throw new Error(`${finding.rule} gives no step that restores traffic`);
  for (const step of steps) {
    if (step.runOn !== 'elsewhere') await runStep(cluster, step);
    else if (elsewhere) await elsewhere();
    else throw new Error(`The lab cannot follow this step: ${step.title}`);
  }
}
