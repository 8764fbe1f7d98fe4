<script setup lang="ts">
import { api } from '../api'
import { count } from '../format'
import { useLoad } from '../load'
import { t } from '../text'
import AppDialog from '../ui/AppDialog.vue'
import FoldRow from '../ui/FoldRow.vue'
import LoadState from '../ui/LoadState.vue'
import StatusBadge from '../ui/StatusBadge.vue'

const { session, before } = defineProps<{ session: string; before: number }>()
defineEmits<{ close: [] }>()
const sent = useLoad(() => api('get', '/api/sessions/{key}/request', { key: session, before }))
</script>

<template>
  <AppDialog wide :title="t('request.title')" @close="$emit('close')">
    <LoadState v-slot="{ data }" :load="sent">
      <p class="hint">{{ data.model }} · {{ t('request.size', { n: count(data.usage.input ?? 0), cached: count(data.usage.cache_read ?? 0) }) }}</p>
      <h3 class="heading mt-5">{{ t('request.system') }}</h3>
      <FoldRow v-for="layer in data.layers" :key="layer.name">
        <template #line><span class="shrink-0 font-medium text-ink">{{ layer.name }}</span><span class="truncate">{{ layer.text.slice(0, 200) }}</span></template>
        <pre class="verbatim">{{ layer.text }}</pre>
      </FoldRow>
      <h3 class="heading mt-5">{{ t('request.tools') }}</h3>
      <FoldRow v-for="tool in data.tools" :key="tool.name">
        <template #line><span class="shrink-0 font-medium text-ink">{{ tool.name }}</span><span class="truncate">{{ tool.description }}</span></template>
        <pre class="verbatim">{{ JSON.stringify(tool, null, 2) }}</pre>
      </FoldRow>
      <h3 class="heading mt-5">{{ t('chat.messages') }}</h3>
      <div v-for="(message, at) in data.messages" :key="at" class="mt-3">
        <StatusBadge class="mb-1">{{ message.role }}</StatusBadge>
        <pre class="verbatim">{{ [message.text, ...message.calls.map((call) => `${call.name}(${call.arguments})`)].filter(Boolean).join('\n') }}</pre>
      </div>
    </LoadState>
  </AppDialog>
</template>
