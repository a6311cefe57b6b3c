// `podpath check` at the terminal. All but the diagnosis goes to standard error, so that --json can be piped.
import { createInterface } from 'node:readline/promises';
import { diagnosisInContext, isContextName } from '@podpath/engine';
import { KubeApi, readOwnSettings } from '@podpath/reporter';
import type { JsonOption } from '../options.ts';
import { EXIT_CODES, renderDiagnosis, renderGap } from '../output/diagnosis.ts';
import { nameList, paint, printable, printResult, wrap } from '../output/style.ts';
import { type CheckOptions, type Intent, type Outcome, prepareCheck, runCheck } from './check.ts';
import { HOST_PORT, POD_LIFE_SECONDS } from './objects.ts';
import { finishRemoval, startRemoval } from './removal.ts';
import { prepareFolder, saveCapture } from './save.ts';

export interface Options extends CheckOptions, JsonOption {
  context?: string;
  save?: string;
  yes?: true;
}

function describeIntent(api: KubeApi, { namespace, targets, settings, leftovers }: Intent): string {
  const names = targets.nodes.map(({ name }) => name);
  const items = [
    `the namespace ${namespace}, with a service account that may only write ConfigMaps there, and a Service with a node port`,
    `two pods of ${settings.image} on each of ${nameList(names)}. One reads the node's tables, on its network, with NET_ADMIN and NET_RAW, and listens on port ${HOST_PORT}. The other is an ordinary pod`,
  ];
  const cleared = leftovers.length > 0 ? ` It first removes ${nameList(leftovers)}, from an earlier check.` : '';
  return [
    wrap(`In context ${api.context} (${api.server}), podpath check will create:`),
    ...items.map((item) => wrap(item, '  - ')),
    wrap(
      `They change no setting, and are removed at the end. If this command is killed, the pods stop within ${POD_LIFE_SECONDS / 60} minutes.${cleared}`,
    ),
  ].join('\n');
}

async function askToGoOn(): Promise<void> {
  if (!process.stdin.isTTY) throw new Error('there is no terminal to ask at; add --yes to go on');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([terminal.question('Go on? [y/N] ').catch(() => ''), closed]);
  terminal.close();
  if (!/^y(?:es)?$/i.test(answer.trim())) throw new Error('nothing was created');
}

/** One line that is rewritten at a terminal, and a line for each change elsewhere. */
function progressLine(): (text?: string) => void {
  let last: string | undefined;
  return (text) => {
    if (text === last) return;
    last = text;
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text ?? ''}`);
    else if (text) console.error(text);
  };
}

/** The first signal ends the check and lets it tidy up. A second ends the process, as usual. */
function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(name, () => controller.abort());
  // A closed terminal or pipe must not end the process before it has tidied up.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  return controller.signal;
}

function report({ diagnosis: found, state, gaps }: Outcome, options: Options): void {
  const diagnosis = diagnosisInContext(found, options.context);
  const rest = { ...diagnosis, notChecked: diagnosis.notChecked.slice(gaps.length) };
  const unseen = gaps.length > 0 ? [[paint('bold', 'Not seen by this check'), ...gaps.map(renderGap)].join('\n')] : [];
  printResult(diagnosis, options, [renderDiagnosis(rest, true), ...unseen].join('\n\n'));
  process.exitCode = EXIT_CODES[diagnosis.status];
  if (options.save === undefined) return;
  saveCapture(options.save, state);
  console.error(`Saved a capture in ${options.save}.`);
}

async function remove(api: KubeApi, namespaces: string[]): Promise<void> {
  const removeOne = async (namespace: string): Promise<string> => {
    try {
      await startRemoval(api, namespace);
      if (await finishRemoval(api, namespace)) return `Removed ${namespace}.`;
      return `The pods of ${namespace} are gone, and Kubernetes is still removing the namespace.`;
    } catch (error) {
      const byHand = `The next check removes it, and so does \`kubectl delete namespace ${namespace}\`.`;
      return `${namespace} could not be removed: ${(error as Error).message}. ${byHand}`;
    }
  };
  for (const outcome of await Promise.all(namespaces.map(removeOne))) console.error(printable(outcome));
}

function checkOptions({ context, egress }: Options): void {
  if (context !== undefined && !isContextName(context)) throw new Error('--context is not the name of a context');
  try {
    readOwnSettings({ NODE_NAME: 'any', PODPATH_EGRESS_TARGET: egress });
  } catch {
    throw new Error('--egress must be HOST:PORT, or [IPV6]:PORT');
  }
}

export async function check(options: Options): Promise<void> {
  checkOptions(options);
  if (options.save !== undefined) prepareFolder(options.save);
  const api = await KubeApi.connect(process.env, options.context);
  const intent = await prepareCheck(api, options);
  console.error(describeIntent(api, intent));
  if (!options.yes) await askToGoOn();

  const signal = stopSignal();
  const progress = progressLine();
  const startedAt = Date.now();
  try {
    if (intent.leftovers.length > 0) progress('Stopping the pods of an earlier check');
    await Promise.all(intent.leftovers.map((namespace) => startRemoval(api, namespace)));
    const outcome = await runCheck(api, intent, signal, progress);
    progress();
    report(outcome, options);
  } catch (error) {
    throw signal.aborted ? new Error('the check was interrupted') : error;
  } finally {
    progress();
    console.error(`That took ${Math.round((Date.now() - startedAt) / 1000)} s. Removing ${intent.namespace}…`);
    await remove(api, [intent.namespace, ...intent.leftovers]);
  }
}
