import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { spawnTied } from '../../dist/lab/processes.js';
import { freePorts } from './etcd.js';

const RULES = fileURLToPath(new URL('../../examples/alerts.yaml', import.meta.url));

/** A Prometheus with the shipped rules, unchanged, that scrapes a port on loopback. */
export async function startPrometheus(dir: string, target: number, labels = {}) {
  const [port] = await freePorts(1);
  const config = {
    global: { scrape_interval: '2s', evaluation_interval: '1s' },
    rule_files: [RULES],
    scrape_configs: [{ job_name: 'requorum', static_configs: [{ targets: [`127.0.0.1:${target}`], labels }] }],
  };
  writeFileSync(`${dir}/prometheus.yml`, stringify(config));
  const flags = [`--config.file=${dir}/prometheus.yml`, `--storage.tsdb.path=${dir}/prometheus`];
  const child = spawnTied('prometheus', [...flags, `--web.listen-address=127.0.0.1:${port}`], { stdio: 'ignore' });
  const ended = once(child, 'exit');
  return {
    /** As `STATE NAME CLUSTER`, sorted. */
    async alerts(): Promise<string[]> {
      const { data } = await (await fetch(`http://127.0.0.1:${port}/api/v1/alerts`)).json();
      return data.alerts.map(({ state, labels: own }) => `${state} ${own.alertname} ${own.cluster}`).sort();
    },
    stop: () => (child.kill('SIGKILL'), ended),
  };
}
