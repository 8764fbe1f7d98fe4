<script setup lang="ts">
import { computed } from 'vue'
import { fileName } from '../format'
import { t } from '../text'
import IconTile from '../ui/IconTile.vue'
import { kindOf } from './canvas'

const { path } = defineProps<{ path: string }>()
const kind = computed(() => kindOf(path)!)
</script>

<template>
  <RouterLink :to="{ query: { file: path } }" aria-current-value="false" class="card flex max-w-full items-center gap-3 py-2 pr-5 pl-2.5 leading-snug transition hover:border-accent">
    <IconTile :icon="kind.icon" />
    <span class="min-w-0">
      <span class="block truncate text-sm font-medium">{{ fileName(path) }}</span>
      <span class="block text-xs text-muted">{{ t(`canvas.${kind.name}`) }}</span>
    </span>
  </RouterLink>
</template>
