// Commands as the manual prints them, run as an administrator would run them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AnyCluster } from '../cluster/any-cluster.ts';
import { KUBECONFIG } from '../cluster/control-plane.ts';
import { ROOT } from './images/build.ts';

/** Puts values in the place of a command's placeholders. Each must be there, so that a change of wording is noticed. */
export function fillIn(command: string, values: Record<string, string>): string {
  return Object.entries(values).reduce((text, [placeholder, value]) => {
    if (!text.includes(placeholder)) throw new Error(`There is no ${placeholder} in:\n${text}`);
    return text.replaceAll(placeholder, () => value);
  }, command);
}

/** The first shell block or inline command on a page of `docs` that matches. */
export function fromManual(page: string, wanted: RegExp, checkout = ROOT): string {
  const text = readFileSync(join(checkout, 'docs', page), 'utf8');
  const commands = [...text.matchAll(/^```\w*\n(.*?)\n```|`([^`\n]+)`/gms)].map(([, block, inline]) => block ?? inline);
  const command = commands.find((candidate) => candidate && wanted.test(candidate));
  if (!command) throw new Error(`docs/${page} has no command that matches ${wanted}`);
  return command;
}

/** Runs shell text in a checkout of podpath, with the cluster's kubeconfig. */
export function asAdministrator({ network }: AnyCluster, script: string, checkout = ROOT): Promise<string> {
  return network.internet.run(['bash', '--norc', '-ec', script], { env: { KUBECONFIG }, cwd: checkout });
}

/** The manual's commands that install the reporters. Flags for Helm may be appended. */
export function installReporters(url: string, token: string, checkout = ROOT): string {
  const command = fromManual('connecting.md', /helm upgrade --install podpath infra\/helm\/podpath-reporter/, checkout);
  return fillIn(command, { 'https://podpath.example.com': url, TOKEN: token });
}
