import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { parseCniFile, parseLinks, parseResolver, parseSubnetEnv } from '@podpath/snapshot/parse';
import type { Setting } from '@podpath/snapshot/wire';
import { hasKubeconfig, KubeApi } from './cluster/api.ts';
import { collectCluster } from './cluster/facts.ts';
import { CILIUM_PATHS, type CiliumFile, readCilium } from './collect/cilium.ts';
import { COMMANDS, type CommandName, ethtool } from './collect/commands.ts';
import { devicesToAsk } from './collect/devices.ts';
import { HostFiles } from './collect/host-files.ts';
import { output } from './collect/output.ts';
import { entriesOrNone, factFrom, run } from './collect/run.ts';
import { CONNTRACK_COUNT, findSysctls, readSysctls } from './collect/sysctls.ts';
import { readSections } from './collect/windows.ts';
import { SECTIONS } from './collect/windows-script.ts';
import { type Environment, readCiliumSocket, readHostRoot } from './settings.ts';
import { messageOf } from './support/log.ts';
import { IS_WINDOWS } from './support/platform.ts';

export interface CaptureOptions {
  /** False leaves that part out. The node's name defaults to `NODE_NAME`, and then to the host's name. */
  node?: string | false;
  cluster?: boolean;
}

export interface CaptureSummary {
  /** Paths within the capture. */
  written: string[];
  skipped: { path: string; reason: string }[];
}

/** A file of the capture, and how to get its text. */
type Source = [path: string, read: () => string | Promise<string>];

function lines(settings: Setting[], separator: string): string {
  return settings.map(({ key, value }) => `${key}${separator}${value}\n`).join('');
}

function asJson(value: unknown): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}

function resolvConf(files: HostFiles): string {
  const { nameservers, search } = parseResolver(files.resolvConf());
  const searchLine = search.length > 0 ? `search ${search.join(' ')}\n` : '';
  return nameservers.map((server) => `nameserver ${server}\n`).join('') + searchLine;
}

/** A file that people edit may hold anything, so each is written back from what the allowlist kept of it. */
function cniSources(files: HostFiles): Source[] {
  try {
    return files.cniFiles().map(({ name, text }): Source => {
      const { config } = parseCniFile(name, text);
      return [`cni/${name}`, () => (config ? asJson(config) : '')];
    });
  } catch (error) {
    return [['cni', () => Promise.reject(error)]];
  }
}

async function linuxSources(files: HostFiles): Promise<Source[]> {
  const commands = Object.entries(COMMANDS).map(([name, command]): Source => {
    const extension = (command as readonly string[]).includes('-j') ? 'json' : 'txt';
    return [`${name}.${extension}`, () => output(name as CommandName)];
  });
  const links = entriesOrNone(await factFrom(async () => parseLinks(await output('ip-addr'))));
  const devices = devicesToAsk(links).flatMap((device) =>
    (['i', 'k'] as const).map((flag): Source => [`ethtool-${flag}.${device}.txt`, () => run(ethtool(flag, device))]),
  );
  return [
    ...commands,
    ...devices,
    ['sysctl.txt', () => lines(readSysctls([...findSysctls(), CONNTRACK_COUNT]), ' = ')],
    ['resolv.conf', () => resolvConf(files)],
  ];
}

function ciliumSources(socket: string | undefined): Source[] {
  if (socket === undefined) return [];
  return (Object.keys(CILIUM_PATHS) as CiliumFile[]).map((file) => [`${file}.json`, () => readCilium(socket, file)]);
}

function windowsSources(): Source[] {
  const read = readSections();
  return SECTIONS.map((section) => [`${section}.json`, () => read(section)]);
}

async function nodeSources(directory: string, name: string, env: Environment): Promise<Source[]> {
  if (!/^\w[\w.-]*$/.test(name)) throw new Error(`"${name}" is not a node's name; give it with --node`);
  const folder = `nodes/${name}`;
  if (existsSync(join(directory, folder))) {
    throw new Error(`${join(directory, folder)} already exists; remove it, or choose another folder`);
  }
  const files = new HostFiles(readHostRoot(env));
  const sources: Source[] = [
    ...(IS_WINDOWS ? windowsSources() : await linuxSources(files)),
    ...cniSources(files),
    ...ciliumSources(readCiliumSocket(env)),
    ['subnet.env', () => lines(parseSubnetEnv(files.subnetEnv()), '=')],
  ];
  return sources.map(([path, read]) => [`${folder}/${path}`, read]);
}

async function clusterFacts(env: Environment): Promise<string> {
  if (!hasKubeconfig(env) && !env.KUBERNETES_SERVICE_HOST) throw new Error('there is no kubeconfig; set KUBECONFIG');
  const facts = await collectCluster(await KubeApi.connect(env), env);
  if (facts.nodes && !Array.isArray(facts.nodes)) throw new Error(facts.nodes.notCollected);
  return asJson(facts);
}

/** Writes what can be collected here. Captures of several nodes can share one folder. */
export async function capture(directory: string, options: CaptureOptions, env: Environment): Promise<CaptureSummary> {
  const node = options.node ?? (env.NODE_NAME || hostname().toLowerCase());
  const sources = node === false ? [] : await nodeSources(directory, node, env);
  if (options.cluster !== false) sources.push(['cluster/facts.json', () => clusterFacts(env)]);

  const summary: CaptureSummary = { written: [], skipped: [] };
  for (const [path, read] of sources) {
    let text: string;
    try {
      text = await read();
    } catch (error) {
      summary.skipped.push({ path, reason: messageOf(error) });
      continue;
    }
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), text);
    summary.written.push(path);
  }
  return summary;
}
