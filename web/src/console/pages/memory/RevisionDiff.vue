<script setup lang="ts">
import { api } from '../../api'
import { useLoad } from '../../load'
import DiffView from '../../ui/DiffView.vue'
import LoadState from '../../ui/LoadState.vue'

const { commit, path } = defineProps<{ commit: string; path: string }>()
const diff = useLoad(() => api('get', '/api/history/{turn}/diff', { turn: commit, path }))
</script>

<template>
  <LoadState v-slot="{ data }" :load="diff"><DiffView :files="data.revisions.flatMap((revision) => revision.files)" /></LoadState>
</template>
