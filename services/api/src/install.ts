// The commands that install a cluster's reporters, and that give them a new token.
import { type Settings, serviceUrl } from '@podpath/runtime';
import { VERSION } from '@podpath/snapshot/wire';
import { z } from 'zod';

const promptCommand = z
  .string()
  .describe("The same, but it asks for the token, which so stays out of the shell's history and the process list.");

export const installSchema = z
  .object({
    command: z.string().describe('Installs the reporters. It holds the token.'),
    promptCommand,
    needsCheckout: z.boolean().describe('Whether the commands must be run in a checkout of podpath, for its chart.'),
    missing: z.array(z.string()).describe('What to do or fill in before running it.'),
  })
  .meta({ id: 'Install' });

export const replaceTokenSchema = z
  .object({
    command: z.string().describe('Gives installed reporters the token, and keeps every other value of their release.'),
    promptCommand,
  })
  .meta({ id: 'ReplaceToken' });

type Commands = z.infer<typeof replaceTokenSchema>;

/** The node reporter uses the host's network, which Pod Security allows only in a privileged namespace. */
const PREPARE_NAMESPACE = [
  'kubectl create namespace podpath --dry-run=client -o yaml | kubectl apply -f -',
  'kubectl label --overwrite namespace podpath pod-security.kubernetes.io/enforce=privileged',
];
const CHART_IN_CHECKOUT = 'infra/helm/podpath-reporter';
const INSTALLED_VERSION = `"$(helm get metadata podpath --namespace podpath | sed -n 's/^VERSION: //p')"`;
/** It names bash, since a plain `sh` cannot read without showing what is typed. */
const ASK_FOR_TOKEN = `bash -c 'read -rsp "Token: " token; echo >&2; printf %s "$token"'`;

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

function shellWord(word: string): string {
  return /^[\w=:/.@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function setValues(values: Record<string, string | undefined>): string[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : `--set-string ${shellWord(`${name}=${value}`)}`,
  );
}

/** A registry holds many versions of a chart. A folder or an archive holds one. */
function chartWords({ reporterChart = CHART_IN_CHECKOUT }: Settings, version: string): string[] {
  return [shellWord(reporterChart), ...(reporterChart.startsWith('oci://') ? ['--version', version] : [])];
}

/** A published chart knows its own image. */
function imageValues({ reporterImage, reporterChart }: Settings): Record<string, string | undefined> {
  if (!reporterImage) return { 'image.repository': reporterChart ? undefined : 'IMAGE' };
  const [name = '', digest] = reporterImage.split('@');
  const [repository, tag] = name.split(/:(?=[^/]+$)/);
  return { 'image.repository': repository, 'image.tag': tag, 'image.digest': digest };
}

function helmUpgrade(words: string[], values: Record<string, string | undefined>): Commands {
  const helm = ['helm upgrade', ...words];
  const asked = [...setValues({ ...values, token: undefined }), '--set-file token=/dev/stdin'];
  return {
    command: [...helm, ...setValues(values)].join(' '),
    promptCommand: `${ASK_FOR_TOKEN} |\n${[...helm, ...asked].join(' ')}`,
  };
}

/** Without `token`, the caller holds one of their own. */
export function installInstructions(settings: Settings, token: string | undefined): z.infer<typeof installSchema> {
  const url = serviceUrl(settings);
  const reachable = !LOOPBACK.test(new URL(url).hostname);
  const values = { url: reachable ? url : 'SERVICE_URL', token: token ?? 'TOKEN', ...imageValues(settings) };
  const missing: string[] = [];
  if (!settings.reporterImage && !settings.reporterChart) {
    missing.push(
      'IMAGE: no image is published. Build infra/docker/reporter.Dockerfile and push it where your nodes can pull it.',
    );
  }
  if (!reachable) {
    missing.push(
      `SERVICE_URL: nodes cannot reach ${url}. Set HOST=0.0.0.0, and PODPATH_PUBLIC_URL to an address that they can.`,
    );
  }
  if (!token) missing.push("TOKEN: the cluster's token. podpath keeps only its hash.");
  // With --reuse-values, a release would keep its old chart's defaults, its image digest and its existingSecret.
  const helm = helmUpgrade(['--install podpath', ...chartWords(settings, VERSION), '--namespace podpath'], values);
  return {
    command: [...PREPARE_NAMESPACE, helm.command].join(' &&\n'),
    promptCommand: [...PREPARE_NAMESPACE, helm.promptCommand].join(' &&\n'),
    needsCheckout: !settings.reporterChart,
    missing,
  };
}

/** It sets neither the URL nor the image, and asks a registry for the chart that is installed, so nothing restarts. */
export function replaceTokenInstructions(settings: Settings, token: string | undefined): Commands {
  const words = ['podpath', ...chartWords(settings, INSTALLED_VERSION), '--namespace podpath --reuse-values'];
  return helmUpgrade(words, { token: token ?? 'TOKEN' });
}
