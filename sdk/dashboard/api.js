// The token stays with this tab and out of its address.
const token = new URLSearchParams(location.search).get('token') || sessionStorage.getItem('token');
sessionStorage.setItem('token', token);
history.replaceState(null, '', `/${location.hash}`);

const canOperate = 'operator' in document.documentElement.dataset;
const isLocalRun = 'local' in document.documentElement.dataset;

// Throws an error with the server's reason, and its status if there was an answer.
async function api(path, method = 'GET', body) {
  const response = await fetch(`/api/${path}`, {
    method,
    body: JSON.stringify(body),
    headers: {Authorization: `Bearer ${token}`},
    signal: AbortSignal.timeout(15000),
  });
  const answer = await response.json();
  if (response.status === 401) location.reload();
  if (!response.ok) throw Object.assign(new Error(answer.error), {status: response.status});
  return answer;
}
