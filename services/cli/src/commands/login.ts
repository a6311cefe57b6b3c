// Sign-in for a program on the person's own machine, as RFC 8252 has it: the browser brings a code to a loopback port,
// and the code is worth nothing without a secret that never left this process.
import { spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { Server, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { CliSession, ProviderChoice } from '@podpath/api/types';
import type { Command } from 'commander';
import { ApiError, clientOf, serviceUrl } from '../client.ts';
import { parseCount } from '../options.ts';
import { printable } from '../output/style.ts';
import { labelList } from '../output/table.ts';
import { forgetSession, savedSession, saveSession } from '../saved-sessions.ts';

const PATIENCE_MINUTES = 10;

const HELP = `
Needs PODPATH_URL unless the service is on this machine. PODPATH_KEY, if it is set, is used in place of the session.

Examples:
  podpath login
  podpath login --org acme
  ssh -L 8788:127.0.0.1:8788 bastion    # and there: podpath login --port 8788 --no-browser`;

const OPENERS: Partial<Record<NodeJS.Platform, [string, ...string[]]>> = {
  darwin: ['open'],
  win32: ['rundll32', 'url.dll,FileProtocolHandler'],
};

/** The address has been printed too, so a machine without a browser loses nothing. */
function openBrowser(url: URL): void {
  const [program, ...flags] = OPENERS[process.platform] ?? ['xdg-open'];
  spawn(program, [...flags, url.href], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}

function tell(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' }).end(`${text}\n`);
}

/** Anything on this machine can call the port, so a code that fails does not end the wait. */
function awaitSession(server: Server, claim: (code: string) => Promise<CliSession>): Promise<CliSession> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(new Error(`nobody signed in within ${PATIENCE_MINUTES} minutes`));
    setTimeout(giveUp, PATIENCE_MINUTES * 60_000).unref();
    server.on('request', ({ url = '' }, response) => {
      const code = /^\/\?code=([\w-]+)$/.exec(url)?.[1];
      if (!code) return tell(response, 404, 'This is `podpath login`, waiting for you to sign in.');
      claim(code).then(
        (claimed) => {
          response.on('close', () => resolve(claimed));
          tell(response, 200, 'You are signed in. Close this tab, and go back to the terminal.');
        },
        (error: Error) => tell(response, 400, error.message),
      );
    });
  });
}

async function login(options: { org?: string; port?: number; browser: boolean }): Promise<void> {
  const base = serviceUrl();
  const service = clientOf(base);
  const query = options.org ? `?${new URLSearchParams({ org: options.org })}` : '';
  const { provider } = await service.request<ProviderChoice>('GET', `/auth/provider${query}`);
  if (!provider) {
    const whose = options.org ? `no organisation signs in as ${options.org}` : 'the first organisation has no sign-in';
    throw new Error(`${whose} at ${base}. Give your organisation's sign-in name with --org, or set PODPATH_KEY.`);
  }
  const url = new URL(provider.loginUrl);
  if (!/^https?:$/.test(url.protocol)) throw new Error('the answer is not from podpath; check PODPATH_URL');

  const server = (await import('node:http')).createServer().listen(options.port ?? 0, '127.0.0.1');
  try {
    await once(server, 'listening');
    const verifier = randomBytes(32).toString('base64url');
    url.searchParams.set('port', String((server.address() as AddressInfo).port));
    url.searchParams.set('challenge', createHash('sha256').update(verifier).digest('base64url'));
    console.error(`Sign in with ${printable(provider.host)}, in a browser on this machine:\n\n  ${url}\n`);
    if (options.browser) openBrowser(url);
    const { session, secret } = await awaitSession(server, (code) =>
      service.request('POST', '/auth/token', { code, verifier }),
    );
    saveSession(base, secret);
    const reach = session.clusterLabels ? ` of ${labelList(session.clusterLabels)}` : '';
    console.log(printable(`Signed in as ${session.name}, ${session.role}${reach}, until ${session.expiresAt}.`));
    if (process.env.PODPATH_KEY) console.error('podpath: warning: PODPATH_KEY is set, and is used in its place.');
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

async function logout(): Promise<void> {
  const base = serviceUrl();
  const secret = savedSession(base);
  if (secret === undefined) return console.log(`You are not signed in to ${base}.`);
  await clientOf(base, secret)
    .request('POST', '/auth/logout')
    .catch((error: unknown) => {
      const hasEnded = error instanceof ApiError && error.status === 401;
      if (!hasEnded) throw error;
    });
  forgetSession(base);
  console.log('Signed out.');
}

export function registerLogin(program: Command): void {
  program
    .command('login')
    .description("sign in with your organisation's OpenID provider")
    .option('--org <name>', "the organisation's sign-in name (default: the first organisation)")
    .option('--port <port>', 'the loopback port to which the browser comes back (default: a free one)', parseCount)
    .option('--no-browser', 'only print the address to open')
    .addHelpText('after', HELP)
    .action(login);
  program.command('logout').description('end the session of `podpath login`').action(logout);
}
