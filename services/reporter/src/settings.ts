import { readFileSync } from 'node:fs';
import { PROBE_KINDS, type ProbeKind } from '@podpath/snapshot/wire';
import { type Endpoint, endpointOf, isCidr, isPort, parseEndpoint } from './support/addresses.ts';
import { codeOf } from './support/log.ts';
import { proxyFor } from './uplink/proxy.ts';

export type Environment = Record<string, string | undefined>;

export interface ServiceSettings {
  url: URL;
  /** Asked for each report, so that a rotated token file is picked up. */
  token: () => string;
  proxy?: URL;
}

export interface ProbeSettings {
  runDir: string;
  /** Where the machine's own files are mounted. */
  hostRoot: string;
  podPort: number;
}

export interface ProbeOptions {
  hostPort: number;
  allowedCidrs: string[];
  skipped: ProbeKind[];
  egress?: Endpoint;
  upstreamName?: string;
  clusterDomain?: string;
  loadBalancer?: Endpoint;
}

/** All that a node reporter needs, wherever its reports go. */
export interface OwnSettings extends Pick<ProbeSettings, 'runDir' | 'hostRoot'> {
  node: string;
  probes: ProbeOptions;
}

export interface NodeSettings extends OwnSettings {
  service: ServiceSettings;
}

const DEFAULT_HOST_PORT = 9787;
const DEFAULT_POD_PORT = 9788;

function read(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

function invalid(name: string, expected: string): never {
  throw new Error(`${name} must be ${expected}`);
}

function readPort(env: Environment, name: string, fallback: number): number {
  const port = Number(read(env, name) ?? fallback);
  return isPort(port) ? port : invalid(name, 'a port from 1 to 65535');
}

function readList(env: Environment, name: string, accepts: (item: string) => boolean, expected: string): string[] {
  const items =
    read(env, name)
      ?.split(/[\s,]+/)
      .filter(Boolean) ?? [];
  const wrong = items.find((item) => !accepts(item));
  return wrong === undefined ? items : invalid(name, `a comma-separated list of ${expected}; "${wrong}" is not one`);
}

function readEndpoint(env: Environment, name: string): Endpoint | undefined {
  const text = read(env, name);
  if (text === undefined) return undefined;
  return parseEndpoint(text) ?? invalid(name, 'HOST:PORT, or [IPV6]:PORT');
}

function readDomain(env: Environment, name: string): string | undefined {
  const text = read(env, name);
  if (text === undefined || (text.length < 200 && /^([\w-]{1,63}\.)*[\w-]{1,63}\.?$/.test(text))) return text;
  return invalid(name, 'a DNS name, such as example.com');
}

export function readUrl(env: Environment, name: string): URL | undefined {
  const text = read(env, name);
  if (text === undefined) return undefined;
  return /^https?:\/\//.test(text) && URL.canParse(text) ? new URL(text) : invalid(name, 'an https:// or http:// URL');
}

function checkToken(name: string, token: string | undefined): string {
  return token && /^[!-~]+$/.test(token) ? token : invalid(name, 'the token that `podpath clusters add` printed');
}

function readToken(env: Environment): string {
  const file = read(env, 'PODPATH_TOKEN_FILE');
  if (file === undefined) return checkToken('PODPATH_TOKEN', read(env, 'PODPATH_TOKEN'));
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    return invalid('PODPATH_TOKEN_FILE', `a file that can be read (${codeOf(error)})`);
  }
  return checkToken('The content of PODPATH_TOKEN_FILE', text.trim());
}

export function readServiceSettings(env: Environment): ServiceSettings {
  const url = readUrl(env, 'PODPATH_URL') ?? invalid('PODPATH_URL', "set to the podpath service's address");
  readToken(env);
  return { url, token: () => readToken(env), proxy: proxyFor(url, env) };
}

export function readHostRoot(env: Environment): string {
  return read(env, 'PODPATH_HOST_ROOT') ?? '/';
}

/** Unset, the agent's socket is never opened. */
export function readCiliumSocket(env: Environment): string | undefined {
  const path = read(env, 'PODPATH_CILIUM_SOCKET');
  if (path === undefined || path.startsWith('/')) return path;
  return invalid('PODPATH_CILIUM_SOCKET', 'an absolute path, such as /run/cilium/cilium.sock');
}

/** Whether the cluster reporter reads namespaces, network policies and workloads. */
export function readsPolicies(env: Environment): boolean {
  const text = read(env, 'PODPATH_POLICIES')?.toLowerCase() ?? 'true';
  return text === 'true' || text === 'false' ? text === 'true' : invalid('PODPATH_POLICIES', 'true or false');
}

export function readNodeName(env: Environment): string {
  const name = read(env, 'NODE_NAME');
  return name && Buffer.byteLength(name) <= 253 ? name : invalid('NODE_NAME', "set to this node's name in Kubernetes");
}

export function readProbeSettings(env: Environment): ProbeSettings {
  return {
    runDir: read(env, 'PODPATH_RUN_DIR') ?? '/run/podpath',
    hostRoot: readHostRoot(env),
    podPort: readPort(env, 'PODPATH_POD_PORT', DEFAULT_POD_PORT),
  };
}

/** `outside` is probed unless the settings name another address. With neither, nothing outside the cluster is. */
export function readOwnSettings(env: Environment, outside?: Endpoint): OwnSettings {
  const egress = readEndpoint(env, 'PODPATH_EGRESS_TARGET') ?? outside;
  const { runDir, hostRoot } = readProbeSettings(env);
  const isKind = (item: string): boolean => PROBE_KINDS.includes(item as ProbeKind);
  const probes: ProbeOptions = {
    hostPort: readPort(env, 'PODPATH_HOST_PORT', DEFAULT_HOST_PORT),
    allowedCidrs: readList(env, 'PODPATH_PROBE_CIDRS', isCidr, 'ranges such as 10.0.0.0/8'),
    skipped: readList(env, 'PODPATH_SKIP_PROBES', isKind, `probe kinds (${PROBE_KINDS.join(', ')})`) as ProbeKind[],
    egress,
    upstreamName: readDomain(env, 'PODPATH_UPSTREAM_NAME') ?? (outside ?? egress)?.host,
    clusterDomain: readDomain(env, 'PODPATH_CLUSTER_DOMAIN'),
    loadBalancer: readEndpoint(env, 'PODPATH_LOAD_BALANCER'),
  };
  return { node: readNodeName(env), runDir, hostRoot, probes };
}

export function readNodeSettings(env: Environment): NodeSettings {
  const service = readServiceSettings(env);
  return { ...readOwnSettings(env, endpointOf(service.url)), service };
}

/** The addresses behind the `kubernetes` Service, for a reporter that may not list them itself. */
export function readApiEndpoints(env: Environment): Endpoint[] {
  const name = 'PODPATH_KUBE_API_ENDPOINTS';
  return (read(env, name)?.split(',') ?? []).flatMap((item) => readEndpoint({ [name]: item }, name) ?? []);
}
