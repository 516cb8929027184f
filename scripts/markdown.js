export const code = (text) => `\`${text}\``;

const row = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;

export const table = (head, rows) => [head, head.map(() => '-'), ...rows].map(row).join('\n');
