import { generateKeyPairSync, randomUUID } from 'node:crypto';
import type { Network } from '../network/network.ts';
import { INTERNET_ADDRESS } from '../network/topology.ts';
import { SCRATCH } from '../sandbox/namespace.ts';
import { writeFile } from '../sandbox/shell.ts';
import { waitFor } from '../sandbox/wait.ts';
import { API_PORT, KubeApi, ref } from './kube-api.ts';
import { type ClusterSpec, rangesOf } from './spec.ts';

/** An administrator's kubeconfig, in the internet namespace and on every node. */
export const KUBECONFIG = `${SCRATCH}/kubeconfig`;

const FOLDER = `${SCRATCH}/control-plane`;

export const ACCOUNTS_KEY = `${FOLDER}/accounts.key`;
export const API_CERTIFICATE = `${FOLDER}/apiserver.crt`;

/** These plugins would wait for controllers that a cluster without kubelets does not run. */
const WITHOUT_CONTROLLERS = ['--disable-admission-plugins=ServiceAccount,TaintNodesByCondition'];

/** Real etcd and kube-apiserver, with RBAC on, in the internet namespace. */
export async function startControlPlane(
  { lab, internet }: Network,
  spec: ClusterSpec,
  flags = WITHOUT_CONTROLLERS,
): Promise<KubeApi> {
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  await internet.sh(
    writeFile(`${FOLDER}/tokens.csv`, `${token},admin,admin,system:masters\n`),
    writeFile(ACCOUNTS_KEY, privateKey.export({ type: 'sec1', format: 'pem' }).toString()),
  );
  await internet.start('etcd', ['etcd', `--data-dir=${FOLDER}/etcd`, '--log-level=error']);
  await internet.start('kube-apiserver', [
    'kube-apiserver',
    '--etcd-servers=http://127.0.0.1:2379',
    `--cert-dir=${FOLDER}`,
    `--service-account-key-file=${ACCOUNTS_KEY}`,
    `--service-account-signing-key-file=${ACCOUNTS_KEY}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    `--token-auth-file=${FOLDER}/tokens.csv`,
    `--service-cluster-ip-range=${rangesOf(spec).services.join(',')}`,
    `--advertise-address=${INTERNET_ADDRESS}`,
    ...(spec.apiServerOnNode ? ['--endpoint-reconciler-type=none'] : []),
    '--authorization-mode=RBAC',
    '--allow-privileged',
    '--enable-priority-and-fairness=false',
    ...flags,
  ]);
  const ca = await waitFor('the API server to make its certificate', () => internet.read(API_CERTIFICATE));
  const api = new KubeApi(await lab.doorway(internet).forward(INTERNET_ADDRESS, API_PORT), ca, token);
  await internet.write(KUBECONFIG, api.kubeconfig());
  const isReady = async (): Promise<unknown> =>
    (await api.request('GET', '/readyz')) && api.get(ref('v1', 'Service', 'kubernetes', 'default'));
  await waitFor('the API server', isReady, 180_000);
  return api;
}
