// Renders the reporter's chart, and starts its containers with the commands, settings and privileges that it gives them.
import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { Pod } from '../lab/index.ts';
import { LAB_PATH, SCRATCH } from '../lab/sandbox/namespace.ts';
import { scratchFolder } from '../support/process.ts';
import { program, TOOLS_DIR } from '../support/requirements.ts';
import { ROOT } from './fleet.ts';

export const CHART = join(ROOT, 'infra/helm/podpath-reporter');

export interface ChartContainer {
  command: string[];
  env: { name: string; value?: string }[];
  securityContext: SecurityContext;
}

interface SecurityContext {
  runAsUser?: number;
  runAsGroup?: number;
  capabilities?: { add?: string[] };
  sysctls?: { name: string; value: string }[];
}

export function helm(command: 'lint' | 'template', values: object, flags: string[] = [], chart = CHART): string {
  const args = [command, chart, '--namespace=podpath', '--values=-', ...flags];
  return execFileSync(program('helm'), args, { input: JSON.stringify(values), encoding: 'utf8', stdio: 'pipe' });
}

/** A copy of a chart with the first release's values.yaml, which is how `helm upgrade --reuse-values` renders it. */
export function withFirstValues(chart: string): string {
  const copy = scratchFolder('chart');
  cpSync(chart, copy, { recursive: true });
  cpSync(join(ROOT, 'test/deploy/released', `${basename(chart)}.values.yaml`), join(copy, 'values.yaml'));
  return copy;
}

export function objectsIn(manifest: string) {
  return parseAllDocuments(manifest).flatMap((document) => document.toJS() ?? []);
}

export function containerOf(manifest: string, workload: string): ChartContainer {
  const { spec } = objectsIn(manifest).find(({ metadata, spec }) => metadata.name === workload && spec?.template).spec
    .template;
  const [container] = spec.containers;
  return { ...container, securityContext: { ...spec.securityContext, ...container.securityContext } };
}

function asContainerUser({ runAsUser, runAsGroup, capabilities }: SecurityContext): string[] {
  // The checkout may be in root's home, which the image's files would not be.
  const granted = [...(capabilities?.add ?? []), 'DAC_READ_SEARCH'].map((name) => `+${name.toLowerCase()}`).join();
  const sets = ['bounding-set', 'inh-caps', 'ambient-caps'].map((set) => `--${set}=-all,${granted}`);
  return ['setpriv', '--no-new-privs', `--reuid=${runAsUser}`, `--regid=${runAsGroup}`, '--clear-groups', ...sets];
}

/** The image has Node 24, which `.ci/install` provides. Without that, the running Node stands in. */
export const NODE_24_PATH = `${TOOLS_DIR}-node24/bin:${LAB_PATH}`;

const COPIES = `${SCRATCH}/copies`;

/** The lab mounts no volumes, so the caller puts their files in place, and the host's are where they always are. */
export async function startContainer(pod: Pod, container: ChartContainer, more: Record<string, string> = {}) {
  const { command, env, securityContext } = container;
  for (const { name, value } of securityContext.sysctls ?? [])
    await pod.sandbox.run(['sysctl', '-qw', `${name}=${value}`]);
  const settings = Object.fromEntries(env.map(({ name, value }) => [name, value ?? pod.node.name]));
  // As in the image, ping is a copy. With its file capabilities it would not start in a container that drops them all.
  await pod.sandbox.sh(`[ -e ${COPIES}/ping ] || install -D "$(command -v ping)" ${COPIES}/ping`);
  const fromDist = command.map((word) => word.replace(/^\/app\//, `${ROOT}/dist/`));
  return pod.exec([...asContainerUser(securityContext), ...fromDist], {
    env: { ...settings, PATH: `${COPIES}:${NODE_24_PATH}`, PODPATH_HOST_ROOT: '/', ...more },
  });
}
