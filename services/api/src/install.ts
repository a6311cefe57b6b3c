import { type Settings, serviceUrl } from '@podpath/runtime';
import { z } from 'zod';

export const installSchema = z
  .object({
    command: z.string().describe('Installs the reporters. Run it in a checkout of podpath.'),
    missing: z.array(z.string()).describe('What to do or fill in before running it.'),
  })
  .meta({ id: 'Install' });

/** The node reporter uses the host's network, which Pod Security allows only in a privileged namespace. */
const PREPARE_NAMESPACE = [
  'kubectl create namespace podpath --dry-run=client -o yaml | kubectl apply -f -',
  'kubectl label --overwrite namespace podpath pod-security.kubernetes.io/enforce=privileged',
];
const HELM = 'helm upgrade --install podpath infra/helm/podpath-reporter --namespace podpath';

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

function shellWord(word: string): string {
  return /^[\w=:/.@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Without `token`, the caller holds one of their own. */
export function installInstructions(settings: Settings, token: string | undefined): z.infer<typeof installSchema> {
  const url = serviceUrl(settings);
  const reachable = !LOOPBACK.test(new URL(url).hostname);
  const values = { url: reachable ? url : 'SERVICE_URL', token: token ?? 'TOKEN', 'image.repository': 'IMAGE' };
  const flags = Object.entries(values).map(([name, value]) => `--set-string ${shellWord(`${name}=${value}`)}`);
  const missing = [
    'IMAGE: no image is published. Build infra/docker/reporter.Dockerfile and push it where your nodes can pull it.',
  ];
  if (!reachable) {
    missing.push(
      `SERVICE_URL: nodes cannot reach ${url}. Set HOST=0.0.0.0, and PODPATH_PUBLIC_URL to an address that they can.`,
    );
  }
  if (!token) missing.push("TOKEN: the cluster's token. podpath keeps only its hash.");
  const steps = [...PREPARE_NAMESPACE, [HELM, ...flags].join(' ')];
  return { command: steps.join(' &&\n'), missing };
}
